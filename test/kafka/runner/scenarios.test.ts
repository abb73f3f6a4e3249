import { runnerScenarios } from '../../runner/scenarios.js'

runnerScenarios(true)
