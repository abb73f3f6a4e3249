import { exportScenarios } from '../client/export-scenarios.js'

exportScenarios(false)
