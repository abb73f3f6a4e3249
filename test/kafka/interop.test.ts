import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry'
import { Kafka, logLevel, Partitioners } from 'kafkajs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { kafkaTool } from '../services/index.js'
import { kafkaClassPath, QUIET_LOG, SMALL_JVM } from '../services/kafka.js'
import { run } from '../services/processes.js'
import { makeProject, ROOT } from '../support/project.js'

const brokers = process.env.WEIR_BROKERS
const kafka = new Kafka({ brokers: brokers.split(','), logLevel: logLevel.NOTHING })
const registry = new SchemaRegistry({ host: process.env.WEIR_REGISTRY })

// Of every length modulo four, and beyond ASCII: where copies of Java's partitioner differ.
const KEYS = Array.from({ length: 60 }, (_, n) => `${['o', 'order', 'zamówienie', '注文🍜'][n % 4]}-${n * 7}`)
const AT = Date.UTC(2025, 0, 1)

const event = (key, version, type, data) => ({
  event_id: `${key}/${version}`,
  type,
  key,
  version,
  occurred_at: AT + version,
  data,
})
const EVENTS = {
  orders: KEYS.map((key, n) =>
    event(key, 1, 'placed', { user_id: 'u', restaurant_id: `café-${n}`, menu_version: 1, item: 'ramen' }),
  ),
  payments: KEYS.map((key, n) => event(key, 2, 'paid', { payment_id: `p${n}`, amount_cents: 1000 + n })),
  deliveries: KEYS.map((key, n) => event(key, 3, 'accepted', { by: 'r', note: n % 2 ? null : 'soon' })),
}
const ROWS = Object.fromEntries(
  KEYS.map((key, n) => [
    key,
    {
      order_id: key,
      status: 'accepted',
      version: 3,
      restaurant_id: `café-${n}`,
      paid_cents: 1000 + n,
      updated_at: AT + 3,
    },
  ]),
)

const byKey = (records, field) => Object.fromEntries(records.map((record) => [record.key, record[field]]))

async function connected(client) {
  onTestFinished(() => client.disconnect())
  await client.connect()
  return client
}

async function encodeWithRegistryClient(topic, schemaName, values) {
  const schema = readFileSync(join(ROOT, `schemas/${schemaName}.avsc`), 'utf8')
  const { id } = await registry.register({ type: SchemaType.AVRO, schema }, { subject: `${topic}-value` })
  return Promise.all(
    values.map(async (value) => ({ key: value.key, value: await registry.encode(id, value) })),
  )
}

/** Kafka's console producer would read the bytes as text, so this uses the benchmark's small Java producer. */
async function sendWithJava(topic, messages) {
  const input = messages.map(
    ({ key, value }) => `${topic}\t${Date.now()}\t${key}\t${value.toString('base64')}\n`,
  )
  const java = [...SMALL_JVM, QUIET_LOG, '-cp', await kafkaClassPath()]
  await run('java', [...java, join(ROOT, 'bench/java/Client.java'), brokers, 'write'], { input })
}

async function sendWithKafkajs(topic, messages) {
  const producer = await connected(kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }))
  await producer.send({ topic, messages })
}

/** The list that it returns grows as records arrive. */
async function followWithKafkajs(topic) {
  const consumer = await connected(kafka.consumer({ groupId: `${topic}-kafkajs`, maxWaitTimeInMs: 100 }))
  await consumer.subscribe({ topic, fromBeginning: true })
  const records = []
  await consumer.run({
    async eachMessage({ partition, message }) {
      records.push({ partition, key: message.key.toString(), value: await registry.decode(message.value) })
    },
  })
  return records
}

async function readWithConsoleConsumer(topic, count) {
  const format = [
    'print.partition=true',
    'print.key=true',
    // It prints a byte that is not plain ASCII as \xHH.
    'value.deserializer=org.apache.kafka.common.serialization.BytesDeserializer',
  ]
  const output = await kafkaTool('console-consumer', [
    ...['--bootstrap-server', brokers, '--topic', topic, '--from-beginning'],
    ...['--isolation-level', 'read_committed', '--max-messages', String(count)],
    ...format.flatMap((property) => ['--formatter-property', property]),
  ])
  const lines = [...output.toString().matchAll(/^Partition:(\d+)\t(.*)\t(.*)$/gm)]
  return Promise.all(
    lines.map(async ([, partition, key, escaped]) => {
      const bytes = escaped.replace(/\\x(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)))
      return { partition: Number(partition), key, value: await registry.decode(Buffer.from(bytes, 'latin1')) }
    }),
  )
}

test("stock kafkajs and Java's console consumer read the table that a job wrote", async () => {
  const project = makeProject({ kafka: true })
  await Promise.all(Object.entries(EVENTS).map(([topic, events]) => project.publish(topic, events)))
  await project.ok(['run', project.name('order-status'), '--until-idle'])

  const table = project.name('order-status')
  const seenByKafkajs = await followWithKafkajs(table)
  await vi.waitFor(() => expect(byKey(seenByKafkajs, 'value')).toEqual(ROWS), 60_000)

  const seenByJava = await readWithConsoleConsumer(table, seenByKafkajs.length)
  expect(byKey(seenByJava, 'value')).toEqual(ROWS)

  // A Kafka Streams join with the table looks for each row on the partition of its key's events.
  const orders = await readWithConsoleConsumer(project.name('orders'), KEYS.length)
  expect(orders.map((order) => order.value)).toEqual(expect.arrayContaining(EVENTS.orders))
  expect(byKey(seenByJava, 'partition')).toEqual(byKey(orders, 'partition'))
})

test("a job reads what stock kafkajs and Java's producer write, on the partitions that Weir would choose", async () => {
  const project = makeProject({ kafka: true })
  const [payments, deliveries] = ['payments', 'deliveries'].map(project.name)
  const admin = await connected(kafka.admin())
  await admin.createTopics({
    topics: [payments, deliveries].map((topic) => ({ topic, numPartitions: 6 })),
    waitForLeaders: false,
  })
  await vi.waitFor(() => admin.fetchTopicMetadata({ topics: [payments, deliveries] }), 60_000)

  await sendWithJava(
    deliveries,
    await encodeWithRegistryClient(deliveries, 'DeliveryUpdated', EVENTS.deliveries),
  )
  await sendWithKafkajs(
    payments,
    await encodeWithRegistryClient(payments, 'PaymentCaptured', EVENTS.payments),
  )
  await project.publish('orders', EVENTS.orders)
  await project.ok(['run', project.name('order-status'), '--until-idle'])
  expect(await project.rows('order-status')).toEqual(ROWS)

  const read = async (topic) => (await project.ok(['read', topic, '--json'])).lines
  const [fromWeir, fromKafkajs, fromJava] = await Promise.all(
    [project.name('orders'), payments, deliveries].map(read),
  )
  const partitions = byKey(fromWeir, 'partition')
  expect(new Set(Object.values(partitions))).toEqual(new Set([0, 1, 2, 3, 4, 5]))
  expect(byKey(fromKafkajs, 'partition')).toEqual(partitions)
  expect(byKey(fromJava, 'partition')).toEqual(partitions)
})
