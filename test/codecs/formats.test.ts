import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { avro, jsonSchema, oneOf, protobuf } from 'weir-streams'
import { z } from 'zod'
import { parseJson, stringifyJson } from '../../src/avro/json-text.js'
import { BadRecord, SchemaMismatch } from '../../src/base/errors.js'
import { record } from '../avro/support.js'
import { across, FULL_ORDER, open, proto, USER, user } from './support.js'

const message = (fields, syntax = 'proto3') =>
  protobuf({ message: 'M', files: { 'm.proto': `syntax = "${syntax}"; message M { ${fields} }` } })

describe('plain JSON', () => {
  const Event = z.object({
    n: z.coerce.bigint(),
    at: z.coerce.date(),
    tags: z.array(z.object({ name: z.string() })).default([]),
  })
  const event = { n: 2n ** 63n + 1n, at: new Date(5), tags: [] }

  test("a value is the validator's output, with long integers exact, and no registry is asked", async () => {
    const { write, read } = open(Event, {})
    const text = '{"n":9223372036854775809,"at":"1970-01-01T00:00:00.005Z","tags":[]}'
    expect(String(await write({ n: event.n, at: event.at }))).toBe(text)
    expect(await read(Buffer.from(`\ufeff${text.replace('{', '{"newer":1,')}\r\n`))).toEqual(event)
    await expect(
      open(z.object({ n: z.number() })).read(Buffer.from('{"n":9007199254740993}')),
    ).rejects.toThrow('n is 9007199254740993n')
    expect(await open(z.object({ n: z.number() })).again({ n: 2 ** 60 })).toEqual({ n: 2 ** 60 })
  })

  test.each([
    [{ tags: [{ name: 3 }] }, /tags\[0\].name is 3: .*expected string/],
    [{ tags: [{ name: 'a', nme: 'b' }] }, /tags\[0\].nme is not a field of the schema, which keeps: name/],
    [{ tags: [NaN] }, /tags\[0\] must be a JSON value, but is NaN/],
  ])('refuses %j', async (change, reason) => {
    await expect(open(Event).write({ ...event, ...change })).rejects.toThrow(reason)
  })

  test('a transform that would change a row at each write is refused', async () => {
    const { write } = open(z.object({ cents: z.number().transform((n) => n * 100) }))
    await expect(write({ cents: 1 })).rejects.toThrow('changes this value each time')
  })
})

describe('JSON Schema', () => {
  test('fills defaults, follows references and keeps long integers', async () => {
    const value = { key: 'u', count: 2n ** 63n - 1n, homes: [{ city: 'Łódź' }] }
    expect(await open(user()).again(value)).toEqual({ ...value, plan: 'free' })
  })

  test.each([
    [{ homes: [{ city: 3 }] }, 'homes[0].city must be string, but is 3'],
    [{ homes: [{}] }, 'homes[0].city is required, but is missing'],
    [{ homes: [{ city: 'a', zip: 1 }] }, 'homes[0].zip is not a field of the schema, which has: city'],
    [{ plan: 'gold' }, "plan must be one of 'free', 'paid', but is 'gold'"],
  ])('refuses %j', async (change, reason) => {
    await expect(open(user()).write({ key: 'u', count: 1, ...change })).rejects.toThrow(reason)
  })

  test('reads older and newer writers, even through a closed schema', async () => {
    const older = user({ ...USER, additionalProperties: false })
    const newer = user({ ...USER, properties: { ...USER.properties, age: { type: 'integer', default: 7 } } })
    const value = { key: 'u', count: 1, plan: 'paid' }
    expect(await across(newer, older, { ...value, age: 3 })).toEqual(value)
    expect(await across(older, newer, value)).toEqual({ ...value, age: 7 })
  })
})

describe('Protobuf', () => {
  test('every kind of field comes back exactly, by way of JSON too', async () => {
    const { again, codec } = open(proto('shop.Order'))
    expect(await again(FULL_ORDER)).toEqual(FULL_ORDER)
    expect(codec.fromJson(parseJson(stringifyJson(FULL_ORDER)))).toEqual(FULL_ORDER)
    expect(await again({})).toMatchObject({
      key: '',
      meta: null,
      big: 0,
      state: 'NEW',
      sizes: [],
      prices: {},
      method: null,
      gift: null,
    })
  })

  test('no 64-bit integer changes', async () => {
    const { again } = open(message('int64 a = 1; sint64 b = 2; sfixed64 c = 3; uint64 d = 4; fixed64 e = 5;'))
    const long = fc
      .tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 63n))
      .map(([n, by]) => n >> by)
    const property = fc.property(long, async (n) => {
      const values = [n, n, n, BigInt.asUintN(64, n), BigInt.asUintN(64, n)]
      const narrowed = values.map((value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value))
      const [a, b, c, d, e] = narrowed
      expect(Object.values(await again({ a, b, c, d, e }))).toEqual(narrowed)
    })
    await fc.assert(property, { seed: 7, numRuns: 500 })
  })

  test.each([
    ['shop.Order', '00'],
    ['shop.Refund', '0202'],
    ['shop.Order.Meta', '040000'],
  ])('%s has the indexes %s', async (name, hex) => {
    expect((await open(proto(name)).write({})).subarray(5).toString('hex')).toBe(hex)
  })

  test.each([
    [
      { parts: [{ sizes: [1, '2'] }] },
      "parts[0].sizes[1] must be int32 (a whole number of 32 bits), but is '2'",
    ],
    [{ meta: { sq: 1 } }, 'meta.sq is not a field of shop.Order.Meta, which has: seq, event_id'],
    [{ method: { card: 'a', cash: {} } }, 'method must be null or one of { card: … }, { cash: … }'],
    [{ at: '2026-02-30T00:00:00Z' }, 'at must be a time as ISO text'],
    [{ big: 2 ** 53 }, 'big must be uint64'],
    [{ key: null }, 'key must be a string, but is null'],
  ])('refuses %j', async (value, reason) => {
    await expect(open(proto('shop.Order')).write(value)).rejects.toThrow(reason)
  })

  test('reads other versions by number, and refuses what would be a wrong value', async () => {
    const newer = message('enum E { A = 0; B = 1; } int64 renamed = 1; E e = 2; string added = 3;')
    const older = message('enum E { A = 0; } int32 n = 1; E e = 2;')
    expect(await across(newer, older, { renamed: -5, e: 'B', added: 'x' })).toEqual({ n: -5, e: 1 })
    expect(await across(older, newer, { n: 5, e: 1 })).toEqual({ renamed: 5, e: 'B', added: '' })
    await expect(across(newer, older, { renamed: 2 ** 40 })).rejects.toThrow(SchemaMismatch)
    await expect(across(message('sint32 n = 1;'), older, { n: 1 })).rejects.toThrow(
      'M.n is int32, but its number is sint32',
    )
    await expect(across(proto('shop.Refund'), proto('shop.Order'), {})).rejects.toThrow(
      'is a shop.Refund, not a shop.Order',
    )
  })

  test("proto2's defaults and required fields", async () => {
    const { again } = open(
      message('required int32 a = 1; optional string b = 2 [default = "x"]; optional int32 c = 3;', 'proto2'),
    )
    expect(await again({ a: 0 })).toEqual({ a: 0, b: 'x', c: null })
    await expect(again({})).rejects.toThrow('a must be int32')
  })
})

const titled = (title, field) =>
  jsonSchema({
    title,
    type: 'object',
    properties: { key: { type: 'string' }, [field]: { type: 'integer' } },
    required: [field],
  })
const Shared = record({ n: 'int' }, 'Shared')
const shared = { of: Shared, default: { n: 0 } }

describe.each([
  [
    'Avro',
    avro(record({ key: 'string', big: 'long', shared }, 'shop.Order')),
    avro(record({ key: 'string', amount: 'long', shared }, 'shop.Refund')),
  ],
  ['JSON Schema', titled('shop.Order', 'big'), titled('shop.Refund', 'amount')],
  ['Protobuf', proto('shop.Order'), proto('shop.Refund')],
])('several types in %s', (_, Order, Refund) => {
  const refund = { $type: 'Refund', key: 'a', amount: 3 }

  test.each([
    ['topic-record', ['t-shop.Order', 't-shop.Refund']],
    ['record', ['shop.Order', 'shop.Refund']],
    ['topic', ['t-value']],
  ])('under %s subjects', async (subjects, names) => {
    const writer = oneOf({ Order, Refund }, { subjects })
    expect(open(writer).codec.subjects.map(({ name }) => name)).toEqual(names)
    for (const value of [refund, { $type: 'Order', key: 'b', big: 4 }])
      expect(await across(writer, oneOf({ Refund, Order }), value)).toMatchObject(value)
    await expect(across(writer, oneOf({ Order }), refund)).rejects.toThrow(
      "is a shop.Refund, and the topic's oneOf() lists only shop.Order",
    )
    expect(await across(writer, oneOf({ Order }, { others: 'pass' }), refund)).toMatchObject({
      ...refund,
      $type: 'other',
      $name: 'shop.Refund',
    })
    await expect(open(writer).write({ key: 'a' })).rejects.toThrow(
      "$type must be one of 'Order', 'Refund', but is missing",
    )
  })
})

describe('limits', () => {
  const plain = open(z.unknown())
  const nested = (depth) => Buffer.from('['.repeat(depth) + ']'.repeat(depth))

  test('JSON', async () => {
    expect(await plain.write(await plain.read(nested(1000)))).toEqual(nested(1000))
    await expect(plain.read(nested(1001))).rejects.toThrow('1000 levels')
    await expect(plain.read(Buffer.from('9'.repeat(10_001)))).rejects.toThrow('10000 digits')
    await expect(plain.read(Buffer.alloc(5_000_001, ','))).rejects.toThrow('5000000 items')
    await expect(plain.read(Buffer.allocUnsafe(2 ** 26 + 1))).rejects.toThrow('64 MB')
    expect(await plain.read(Buffer.from(JSON.stringify(`\\"${'['.repeat(2000)}`)))).toHaveLength(2002)
  })

  test('Protobuf', async () => {
    const { write, read } = open(message('M next = 1; repeated bool flags = 2;'))
    const chain = (depth) => (depth === 0 ? null : { next: chain(depth - 1), flags: [] })
    const bytes = await write(chain(1000))
    expect(await write(await read(bytes))).toEqual(bytes)
    await expect(write(chain(1001))).rejects.toThrow('1000 levels')
    const framed = (...parts) => read(Buffer.concat([bytes.subarray(0, 6), ...parts]))
    await expect(framed(Buffer.alloc(1e5, 0x1b))).rejects.toThrow('1000 levels')
    await expect(framed(Buffer.from('12ffffffff0f', 'hex'))).rejects.toThrow('the bytes end')
    await expect(framed(Buffer.from('12c196b102', 'hex'), Buffer.alloc(5_000_001))).rejects.toThrow(
      '5000000 items',
    )
  })
})

test.each([
  ['plain JSON', z.object({ key: z.string(), n: z.coerce.bigint() }), { key: 'a"', n: 2n ** 60n }],
  ['JSON Schema', user(), { key: 'u', count: 2n ** 60n, homes: [{ city: 'x' }] }],
  [
    'Protobuf',
    oneOf({ Order: proto('shop.Order'), Refund: proto('shop.Refund') }, { others: 'pass' }),
    { $type: 'Order', ...FULL_ORDER },
  ],
  [
    'a union of Avro',
    oneOf(
      { A: avro(record({ s: 'string' }, 'A')), B: avro(record({ n: 'long' }, 'B')) },
      { subjects: 'topic' },
    ),
    { $type: 'A', s: 'abc' },
  ],
])(
  'damaged %s is a value or a bad record, and what lies around it is never read',
  async (_, schema, value) => {
    const { write, read, codec } = open(schema)
    const sound = await write(value)
    const edits = fc.array(fc.tuple(fc.nat(sound.length - 1), fc.nat(255)), { maxLength: 3 })
    const outcome = (attempt) =>
      attempt().catch((error) => (expect(error).toBeInstanceOf(BadRecord), 'refused'))
    const seen = new Set()
    const property = fc.property(edits, fc.option(fc.nat(sound.length), { freq: 2 }), async (edits, cut) => {
      const bytes = Buffer.from(sound)
      for (const [at, byte] of edits) bytes[at] = byte
      const damaged = bytes.subarray(0, cut ?? undefined)
      const alone = await outcome(() => read(Buffer.from(damaged)))
      const padded = Buffer.concat([sound, damaged, sound])
      expect(
        await outcome(async () => codec.decode(padded, sound.length, sound.length + damaged.length)),
      ).toEqual(alone)
      seen.add(alone === 'refused')
    })
    await fc.assert(property, { seed: 7, numRuns: 400 })
    expect(seen.size).toBe(2)
  },
)
