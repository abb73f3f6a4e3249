import { afterAll, beforeAll } from 'vitest'
import { openKafkaEngine } from '../../../src/engines/kafka/index.js'
import { engineContract } from '../../engines/contract.js'
import { startKafka } from '../../services/index.js'

let older
beforeAll(async () => void (older = await startKafka({ version: '3.9.2' })), 300_000)
afterAll(() => older?.stop())

engineContract('Kafka', () => openKafkaEngine({ brokers: process.env.WEIR_BROKERS.split(',') }))
engineContract('Kafka 3.9, before transactions v2', () => openKafkaEngine({ brokers: older.brokers }))
