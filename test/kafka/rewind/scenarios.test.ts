import { rewindScenarios } from '../../rewind/scenarios.js'

rewindScenarios(true)
