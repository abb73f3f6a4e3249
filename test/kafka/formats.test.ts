import { execFileSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import { Kafka, logLevel, Partitioners } from 'kafkajs'
import ts from 'typescript'
import { expect, onTestFinished, test, vi } from 'vitest'
import { avro, jsonSchema, oneOf, protobuf, topic } from 'weir-streams'
import { createClient } from 'weir-streams/client'
import { z } from 'zod'
import { parseJson, stringifyJson } from '../../src/avro/json-text.js'
import { openConfluentRegistry } from '../../src/engines/confluent/registry.js'
import { record } from '../avro/support.js'
import { bareProject } from '../codecs/project.js'
import { ADDRESS, FULL_ORDER, MONEY, open, ORDER, USER } from '../codecs/support.js'

// The package's index would also load its cloud key rules.
const require = createRequire(import.meta.url)
const confluent = (path) => require(`@confluentinc/schemaregistry/dist/${path}.js`)
const { create, createFileRegistry, createMutableRegistry } = require('@bufbuild/protobuf')
const { FileDescriptorProtoSchema, file_google_protobuf_timestamp } = require('@bufbuild/protobuf/wkt')

const url = process.env.WEIR_REGISTRY
const kafka = new Kafka({ brokers: process.env.WEIR_BROKERS.split(','), logLevel: logLevel.NOTHING })
const kafkajsRegistry = new SchemaRegistry({ host: url })
const confluentClient = new (confluent('schemaregistry-client').SchemaRegistryClient)({ baseURLs: [url] })
const { SerdeType, SubjectNameStrategyType } = confluent('serde/serde')
const byTopic = { subjectNameStrategyType: SubjectNameStrategyType?.TOPIC }
const registering = { ...byTopic, autoRegisterSchemas: true }
const unique = () => `f${Math.random().toString(36).slice(2, 10)}`

async function connected(client) {
  onTestFinished(() => client.disconnect())
  await client.connect()
  return client
}

async function send(topic, messages) {
  const admin = await connected(kafka.admin())
  await admin.createTopics({ topics: [{ topic, numPartitions: 6 }], waitForLeaders: false })
  const producer = await connected(kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }))
  await producer.send({ topic, messages })
}

async function received(topic, count) {
  const consumer = await connected(kafka.consumer({ groupId: unique(), maxWaitTimeInMs: 100 }))
  await consumer.subscribe({ topic, fromBeginning: true })
  const records = []
  await consumer.run({
    eachMessage: async ({ partition, message }) => void records.push({ partition, ...message }),
  })
  await vi.waitFor(() => expect(records).toHaveLength(count), 30_000)
  return records
}

async function weirClient() {
  const client = await createClient({ createTopics: true })
  onTestFinished(() => client.close())
  return client
}

function realRegistry() {
  const registry = openConfluentRegistry({ url })
  onTestFinished(() => registry.close())
  return registry
}

const AVRO = record({ key: 'string', count: 'long' }, 'User')
const JSON_SCHEMA = { ...USER, properties: { key: USER.properties.key, count: USER.properties.count } }
const PROTO = 'syntax = "proto3"; package shop; message User { string key = 1; int32 count = 2; }'
const value = { key: 'zamówienie', count: -7 }

test.each([
  ['AVRO', JSON.stringify({ ...AVRO, namespace: 'shop' }), avro({ ...AVRO, namespace: 'shop' })],
  ['JSON', JSON.stringify(JSON_SCHEMA), jsonSchema(JSON_SCHEMA)],
  ['PROTOBUF', PROTO, protobuf({ message: 'shop.User', files: { 'user.proto': PROTO } })],
])('%s to and from @kafkajs/confluent-schema-registry', async (type, schema, declared) => {
  const name = unique()
  const { id } = await kafkajsRegistry.register({ type, schema }, { subject: `${name}-value` })
  await send(name, [{ key: 'theirs', value: await kafkajsRegistry.encode(id, value) }])
  await (await weirClient()).publish(topic(name, declared), value, { key: 'ours' })
  const { read } = open(declared, realRegistry())
  for (const record of await received(name, 2)) {
    expect(await read(record.value)).toEqual(value)
    expect({ ...(await kafkajsRegistry.decode(record.value)) }).toEqual(value)
  }
})

test.each([
  ['Avro', 'avro', avro(AVRO), { schema: JSON.stringify(AVRO) }],
  ['Json', 'json', jsonSchema(JSON_SCHEMA), { schemaType: 'JSON', schema: JSON.stringify(JSON_SCHEMA) }],
])("%s to and from Confluent's serializers", async (kind, file, declared, info) => {
  const name = unique()
  const serde = confluent(`serde/${file}`)
  const useSchemaId = await confluentClient.register(`${name}-value`, info)
  const serializer = new serde[`${kind}Serializer`](confluentClient, SerdeType.VALUE, {
    ...byTopic,
    useSchemaId,
  })
  await send(name, [{ key: 'theirs', value: await serializer.serialize(name, value) }])
  await (await weirClient()).publish(topic(name, declared), value)
  const deserializer = new serde[`${kind}Deserializer`](confluentClient, SerdeType.VALUE, byTopic)
  const { read } = open(declared, realRegistry())
  for (const record of await received(name, 2)) {
    expect(await read(record.value)).toEqual(value)
    expect({ ...(await deserializer.deserialize(name, record.value)) }).toEqual(value)
  }
})

test("Protobuf to and from Confluent's serializers", async () => {
  const name = unique()
  const text = `syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto"; message First {}
    message Paid { uint64 big = 1; repeated sint32 sizes = 2; google.protobuf.Timestamp at = 3; map<string, int32> by = 4;
      oneof how { string card = 5; bool cash = 6; } }`
  const field = (name, number, type, more) => ({ name, jsonName: name, number, type, label: 1, ...more })
  const entry = {
    name: 'ByEntry',
    field: [field('key', 1, 9), field('value', 2, 5)],
    options: { mapEntry: true },
  }
  const fields = [
    field('big', 1, 4),
    field('sizes', 2, 17, { label: 3 }),
    field('at', 3, 11, { typeName: '.google.protobuf.Timestamp' }),
    field('by', 4, 11, { typeName: '.shop.Paid.ByEntry', label: 3 }),
    field('card', 5, 9, { oneofIndex: 0 }),
    field('cash', 6, 8, { oneofIndex: 0 }),
  ]
  const file = create(FileDescriptorProtoSchema, {
    ...{
      name: 'paid.proto',
      package: 'shop',
      syntax: 'proto3',
      dependency: ['google/protobuf/timestamp.proto'],
    },
    messageType: [
      { name: 'First' },
      { name: 'Paid', field: fields, nestedType: [entry], oneofDecl: [{ name: 'how' }] },
    ],
  })
  const Paid = createFileRegistry(file, () => file_google_protobuf_timestamp).getMessage('shop.Paid')
  const common = { big: 2n ** 64n - 1n, sizes: [-1, 300], by: { a: -2 } }
  const theirs = create(Paid, {
    ...common,
    at: { seconds: 1n, nanos: 5 },
    how: { case: 'cash', value: false },
  })
  const ours = { ...common, at: '1970-01-01T00:00:01.000000005Z', how: { cash: false } }
  const { ProtobufSerializer, ProtobufDeserializer } = confluent('serde/protobuf')
  const serializer = new ProtobufSerializer(confluentClient, SerdeType.VALUE, {
    ...registering,
    registry: createMutableRegistry(Paid),
  })
  const written = await serializer.serialize(name, theirs)
  await send(name, [{ key: 'theirs', value: written }])

  const declare = (message) => protobuf({ message, files: { 'paid.proto': text } })
  const [{ value: bytes }] = await received(name, 1)
  expect(await open(declare('shop.Paid'), realRegistry()).read(bytes)).toEqual(ours)
  const others = oneOf({ First: declare('shop.First') }, { others: 'pass' })
  expect(await open(others, realRegistry()).read(bytes)).toEqual({
    ...ours,
    $type: 'other',
    $name: 'shop.Paid',
  })

  // Their deserializer asks for a schema as a descriptor, and Apicurio gives it only as it was registered.
  const back = await open(declare('shop.Paid'), realRegistry(), {}, unique()).write(ours)
  written.copy(back, 0, 0, 5)
  expect(back).toEqual(written)
  const read = await new ProtobufDeserializer(confluentClient, SerdeType.VALUE, byTopic).deserialize(
    name,
    back,
  )
  expect(read).toMatchObject({
    ...common,
    at: { seconds: 1n, nanos: 5 },
    how: { case: 'cash', value: false },
  })
})

test.each([['int'], ['long'], [avro({ type: 'long' })]])(
  'keys as %j land where their bytes belong',
  async (keyFormat) => {
    const name = unique()
    const values = Array.from({ length: 30 }, (_, n) => ({ key: n * 7919 - 100 }))
    await (await weirClient()).publish(topic(name, z.object({ key: z.number() }), { keyFormat }), values)
    const partitionMetadata = Array.from({ length: 6 }, (_, partitionId) => ({ partitionId, leader: 1 }))
    for (const { partition, key, value } of await received(name, values.length)) {
      const numbers = { int: () => key.readInt32BE(), long: () => Number(key.readBigInt64BE()) }
      expect(await (numbers[keyFormat]?.() ?? kafkajsRegistry.decode(key))).toBe(JSON.parse(value).key)
      expect(partition).toBe(
        Partitioners.DefaultPartitioner()({ topic: name, partitionMetadata, message: { key } }),
      )
    }
  },
)

test('a plain-JSON project runs with no registry', async () => {
  const files = {
    'jobs/sums.ts': `import { foldInto, inVersionOrder, job, table, topic } from 'weir-streams'
      import { z } from 'zod'
      const Row = z.object({ key: z.number(), version: z.number(), n: z.coerce.bigint() })
      export default job({ name: '@@sums', from: { events: topic('@@events', Row, { keyFormat: 'int' }) },
        run: ({ events }) => events.pipe(inVersionOrder({ deadline: '1h' }),
          foldInto(table('@@sums', Row), (row, { value }) => ({ ...value, n: value.n + (row?.n ?? 0n) }))) })`,
  }
  const { ok, name } = bareProject(files, { kafka: true, env: { WEIR_REGISTRY: '' } })
  const input = [2, 1, 4].map((version) => `{"key":7,"version":${version},"n":9007199254740993}\n`).join('')
  await ok(['publish', name('events'), '--create-topics'], { input })
  await send(name('events'), [{ key: Buffer.from([0, 0, 0, 8]), value: '{"key":"8"}' }])
  await ok(['run', '--until-idle'])
  const [row, why, letters] = await Promise.all([
    ok(['get', name('sums'), '7', '--json']),
    ok(['why', name('sums'), '7']),
    ok(['dlq', 'list', name('sums'), '--key', '8', '--json']),
  ])
  expect(row.stdout).toContain('"n":18014398509481986')
  expect(why.stdout).toMatch(/version 3/i)
  expect(letters.lines).toMatchObject([{ key: '8', reason: expect.stringContaining("key is '8'") }])
}, 120_000)

test('.proto and .schema.json files are typed, registered, published, exported and checked', async () => {
  const own = (text) => text.replaceAll('common/money', '@@money').replaceAll('address.', '@@address.')
  const project = bareProject(
    {
      'schemas/order.proto': `\ufeff${own(ORDER).replaceAll('\n', '\r\n')}`,
      'schemas/user.schema.json': own(JSON.stringify(USER)),
      'schemas/topics.ts': `import { topic } from 'weir-streams'
        import { Order, User } from './index.js'
        export const orders = topic('@@orders', Order, { version: 'meta.seq' })
        export const users = topic('@@users', User)
        export const typed = (order: Order, user: User): [number | undefined, string | undefined] => [order.prices.a?.cents, user.homes?.[0]?.city]`,
    },
    { kafka: true },
  )
  const { ok, weir, name, write, dir } = project
  write(`schemas/${name('money.proto')}`, MONEY)
  write(`schemas/${name('address.schema.json')}`, JSON.stringify(ADDRESS))
  const { lines } = await ok(['schemas', 'register', '--json'])
  expect(lines.map(({ subject }) => subject)).toEqual(
    ['money.proto', 'orders-value', 'address.schema.json', 'users-value'].map(name),
  )
  const options = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
  }
  const program = ts.createProgram([join(dir, 'schemas/topics.ts')], options)
  expect(ts.getPreEmitDiagnostics(program).map(({ messageText }) => messageText)).toEqual([])

  const user = { key: 'u', count: 2n ** 60n, plan: 'paid', homes: [{ city: 'x' }] }
  const roundTrip = async ([topic, value]) => {
    await ok(['publish', name(topic), '--create-topics'], { input: stringifyJson(value) })
    await ok(['export', name(topic), '--out', `${topic}.avro`])
    await ok(['publish', name(topic), `${topic}.avro`])
    const { stdout } = await ok(['read', name(topic), '--json'])
    const values = stdout
      .trim()
      .split('\n')
      .map((line) => stringifyJson(parseJson(line).value))
    expect(values).toEqual([value, value].map((each) => stringifyJson(each)))
  }
  await Promise.all(
    [
      ['orders', FULL_ORDER],
      ['users', user],
    ].map(roundTrip),
  )

  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd: dir })
  for (const args of [
    ['init', '-q'],
    ['add', 'schemas'],
    ['commit', '-qm', 'v1'],
  ])
    git(...args)
  write('schemas/order.proto', own(ORDER).replace('uint64 big', 'sint64 big'))
  write('schemas/user.schema.json', own(JSON.stringify({ ...USER, required: [...USER.required, 'homes'] })))
  for (const against of [[], ['--against', 'HEAD']]) {
    const { code, stdout } = await weir(['schemas', 'check', ...against])
    expect(stdout).toContain('shop.Order.big was uint64 and is now sint64')
    expect(stdout).toContain('User.homes is new and has no default')
    expect(code).toBe(2)
  }
}, 120_000)
