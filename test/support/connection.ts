import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { Kafka, logLevel } from 'kafkajs'
import { onTestFinished, vi } from 'vitest'
import { deliveries, orders, payments } from '../../schemas/topics.js'
import { openServices } from '../../src/project/services.js'
import { BatchWriter } from '../../src/records/batch-writer.js'
import { partitionOf } from '../../src/records/partitioner.js'
import { recordOf } from '../../src/runtime/outgoing.js'

const EXAMPLE_INPUTS = { orders, payments, deliveries }

export const eventually = (check, timeout = 60_000) => vi.waitFor(check, { timeout, interval: 50 })

/** Reaches a test project's engine from the test's own process, to write what the command would not. */
export async function connect(project, inputs = EXAMPLE_INPUTS) {
  const { WEIR_BROKERS, WEIR_REGISTRY } = process.env
  const real = project.kafka && {
    kafka: { brokers: WEIR_BROKERS.split(',') },
    registry: { url: WEIR_REGISTRY },
  }
  const services = await openServices({ dataDir: join(project.dir, '.weir'), ...real })
  const { engine, codecs } = services
  const producer = await engine.openProducer(`test-${randomUUID()}`)
  onTestFinished(async () => {
    await producer.close()
    await services.close()
  })
  const channels = {}
  const counts = {}

  async function create(partitionsByTopic) {
    await engine.createTopics(
      Object.entries(partitionsByTopic).map(([topic, partitions]) => ({
        name: project.name(topic),
        partitions,
      })),
    )
    for (const [topic, partitions] of Object.entries(partitionsByTopic)) {
      counts[topic] = partitions
      channels[topic] = { ...inputs[topic], name: project.name(topic) }
      await codecs.of(channels[topic]).prepareToWrite()
    }
  }

  function encode(topic, value) {
    const record = recordOf(channels[topic], codecs.of(channels[topic]), { value }, Date.now())
    return { ...record, value: Buffer.from(record.value) }
  }

  /** Each event has a `value`, and may replace the `partition` or any `raw` part of its record. */
  async function send(events) {
    const writers = new Map()
    for (const { topic, value, partition, raw } of events) {
      const record = { ...(value ? encode(topic, value) : { headers: [], timestamp: Date.now() }), ...raw }
      const place = `${topic} ${partition ?? partitionOf(String(record.key), counts[topic])}`
      if (!writers.has(place)) writers.set(place, new BatchWriter())
      writers.get(place).append(record)
    }
    const writes = [...writers].map(([place, writer]) => {
      const [topic, partition] = place.split(' ')
      return { topic: project.name(topic), partition: Number(partition), batches: writer.finish() }
    })
    await producer.commit({ writes })
  }

  /** How many offsets of the inputs a job has committed, and how many it has yet to. */
  async function progress(job) {
    const partitions = Object.entries(counts).flatMap(([topic, count]) =>
      Array.from({ length: count }, (_, partition) => ({ topic: project.name(topic), partition })),
    )
    const sum = (offsets) => offsets.reduce((total, offset) => total + (offset ?? 0), 0)
    const done = sum(await engine.committedOffsets(project.name(job), partitions))
    return { done, lag: sum(await engine.listOffsets(partitions, 'end')) - done }
  }

  return { engine, services, create, encode, send, progress }
}

export async function kafkaAdmin() {
  const admin = new Kafka({
    brokers: process.env.WEIR_BROKERS.split(','),
    logLevel: logLevel.NOTHING,
  }).admin()
  await admin.connect()
  onTestFinished(() => admin.disconnect())
  return admin
}
