import { openKafkaEngine } from '../../../src/engines/kafka/index.js'
import { engineContract } from '../../engines/contract.js'
import { ownKafka } from './support.js'

const older = ownKafka({ version: '3.9.2' })

engineContract('Kafka', () => openKafkaEngine({ brokers: process.env.WEIR_BROKERS.split(',') }))
engineContract('Kafka 3.9, before transactions v2', () => openKafkaEngine({ brokers: older.brokers }))
