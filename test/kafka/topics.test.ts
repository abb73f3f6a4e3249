import { openKafkaEngine } from '../../src/engines/kafka/index.js'
import { topicScenarios } from '../topics/scenarios.js'

topicScenarios(true, () => openKafkaEngine({ brokers: process.env.WEIR_BROKERS.split(',') }))
