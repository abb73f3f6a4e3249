import { randomUUID } from 'node:crypto'
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import { afterAll, expect, test } from 'vitest'
import { Codecs } from '../../src/codecs/codec.js'
import { Outage, SchemaMismatch, whenReady } from '../../src/base/errors.js'
import { avro, topic } from '../../src/index.js'
import { openConfluentRegistry } from '../../src/engines/confluent/registry.js'
import { avroText } from '../../src/ports/registry.js'
import { decode, encode, record } from '../avro/support.js'

const url = process.env.WEIR_REGISTRY
const registry = openConfluentRegistry({ url })
afterAll(() => registry.close())

const textOf = (json) => avroText(JSON.stringify(json))
const unique = () => `t${randomUUID().replaceAll('-', '')}`

async function call(method, path, body) {
  const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json' }
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) })
  expect(response.status).toBe(200)
  return response.json()
}

test('registers a schema once, and finds it by subject and id', async () => {
  const subject = unique()
  const schema = record({ a: 'int' }, subject)
  const text = textOf(schema)
  expect(await registry.hasSubject(subject)).toBe(false)
  expect(await registry.idOf(subject, text)).toBeUndefined()

  const ids = await Promise.all(
    [registry, openConfluentRegistry({ url }), registry].map((one) => one.register(subject, text)),
  )
  expect(new Set(ids).size).toBe(1)
  expect(await registry.register(subject, text)).toBe(ids[0])
  expect(await registry.hasSubject(subject)).toBe(true)
  expect(await registry.idOf(subject, text)).toBe(ids[0])
  expect(await registry.idOf(subject, textOf(record({ a: 'long' }, subject)))).toBeUndefined()
  expect(JSON.parse((await registry.schemaById(ids[0])).text)).toEqual(schema)
  expect(await registry.schemaById(2_000_000_000)).toBeUndefined()
})

test('a version that differs only in a logical type is another version', async () => {
  const subject = unique()
  const text = (logicalType) => textOf(record({ at: { type: 'long', logicalType } }, subject))
  await registry.register(subject, text('timestamp-millis'))
  expect(await registry.idOf(subject, text('timestamp-micros'))).toBeUndefined()
})

test(`reports what the subject's rule refuses, and leaves the rule`, async () => {
  const subject = unique()
  await registry.register(subject, textOf(record({ a: 'int' })))
  await call('PUT', `/config/${subject}`, { compatibility: 'FULL' })
  await expect(registry.register(subject, textOf(record({ a: 'string' })))).rejects.toThrow(
    `refused to add this schema to ${subject} (HTTP 409)`,
  )
  expect(await call('GET', `/config/${subject}`)).toMatchObject({ compatibilityLevel: 'FULL' })
})

test('resolves references, and theirs', async () => {
  const [inner, middle, outer] = [unique(), unique(), unique()]
  const add = (name, fields, ...used) =>
    call('POST', `/subjects/${name}/versions`, {
      schema: JSON.stringify(record(fields, name)),
      references: used.map((name) => ({ name, subject: name, version: 1 })),
    })
  await add(inner, { n: 'int' })
  await add(middle, { inner }, inner)
  const { id } = await add(outer, { middle, inner }, middle, inner)
  const key = Buffer.from([0, 0, 0, 0, 0, 2, 4])
  key.writeInt32BE(id, 1)
  const codecs = new Codecs(registry)
  expect(await whenReady(() => codecs.decodeKey(key, 0, 7))).toBe(
    '{"inner":{"n":2},"middle":{"inner":{"n":1}}}',
  )
})

test('a schema that is not Avro is a mismatch', async () => {
  const subject = unique()
  const schema = `syntax = "proto3"; message ${subject} { string a = 1; }`
  const { id } = await call('POST', `/subjects/${subject}/versions`, { schemaType: 'PROTOBUF', schema })
  expect(await registry.schemaById(id)).toMatchObject({ type: 'PROTOBUF', references: [] })
  const codecs = new Codecs(registry)
  const key = Buffer.alloc(6)
  key.writeInt32BE(id, 1)
  const error = await whenReady(() => codecs.decodeKey(key, 0, 6)).catch((error) => error)
  expect(error).toBeInstanceOf(SchemaMismatch)
  expect(error.message).toContain('is a PROTOBUF schema')
})

test('a wrong path is not taken for an unknown id or subject', async () => {
  const wrong = openConfluentRegistry({ url: `${url}/wrong` })
  for (const request of [wrong.schemaById(1), wrong.hasSubject('a'), wrong.idOf('a', avroText('"int"'))].map(
    (promise) => promise.catch((error) => error),
  )) {
    const error = await request
    expect(error.message).toMatch(/does not answer like a schema registry.*WEIR_REGISTRY/)
    expect(error).not.toBeInstanceOf(SchemaMismatch)
    expect(error).not.toBeInstanceOf(Outage)
  }
})

test('exchanges records with the stock registry client', async () => {
  const channel = topic(
    unique(),
    avro(record({ name: 'string', at: 'long', note: ['null', 'string'] }, unique())),
  )
  const value = { name: 'crème brûlée', at: 1767000000000, note: 'x' }
  const stock = new SchemaRegistry({ host: url })
  const bytes = await encode(new Codecs(registry).of(channel), value)
  expect({ ...(await stock.decode(bytes)) }).toEqual(value)
  const theirs = await stock.encode(bytes.readInt32BE(1), value)
  expect(await decode(new Codecs(registry).of(channel), theirs)).toStrictEqual(value)
})
