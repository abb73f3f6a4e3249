import { dlqScenarios } from '../client/dlq-scenarios.js'

dlqScenarios(true)
