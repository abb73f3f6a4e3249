import { rewindScenarios } from './scenarios.js'

rewindScenarios(false)
