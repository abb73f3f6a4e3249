import { runnerScenarios } from './scenarios.js'

runnerScenarios(false)
