import { Kafka, logLevel } from 'kafkajs'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { openKafkaEngine } from '../../../src/engines/kafka/index.js'
import { readAll, unique } from '../../engines/contract.js'
import { startKafka } from '../../services/index.js'

/** A cluster of its own for the tests of a file or a `describe`. */
export function ownKafka(options?) {
  const kafka = {}
  beforeAll(async () => void Object.assign(kafka, await startKafka(options)), 300_000)
  afterAll(() => kafka.stop?.())
  return kafka
}

export async function open(settings) {
  const engine = await openKafkaEngine(settings)
  onTestFinished(() => engine.close())
  return engine
}

export async function newTopic(engine, config?, partitions = 1) {
  const topic = unique('engine')
  await engine.createTopics([{ name: topic, partitions, config }])
  return { topic, partition: 0 }
}

export const newProducer = (engine) => engine.openProducer(unique('producer'))

export async function values(engine, at, offset?) {
  return (await readAll(engine, at, offset)).map(({ value }) => String(value))
}

export async function stockAdmin({ brokers }) {
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin()
  await admin.connect()
  onTestFinished(() => admin.disconnect())
  return admin
}
