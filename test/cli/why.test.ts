import { whyScenarios } from '../client/why-scenarios.js'

whyScenarios(false)
