import { describe, expect, test } from 'vitest'
import { validate } from '../../src/codecs/formats.js'
import { parseType } from '../../src/avro/parse-type.js'
import { SchemaMismatch } from '../../src/base/errors.js'
import { decode, encode, pair, record } from './support.js'

const logical = (type, logicalType, rest = {}) => ({ type, logicalType, ...rest })
const decimal = (precision, scale) => logical('bytes', 'decimal', { precision, scale })
const suit = (symbols, rest = {}) => ({ type: 'enum', name: 'Suit', symbols, ...rest })
const list = (items) => ({ type: 'array', items })
const sixteen = { type: 'fixed', name: 'Id', size: 16 }
const millis = logical('long', 'timestamp-millis')

async function readAs(writerType, readerType, v) {
  const [writer, reader] = pair(record({ v: writerType }), record({ v: readerType }))
  return (await decode(reader, await encode(writer, { v }))).v
}

test.each([
  ['long', 'float', 2n ** 60n + 2n ** 36n + 1n, 2 ** 60 + 2 ** 37],
  ['long', 'float', -(2n ** 60n) - 2n ** 36n - 1n, -(2 ** 60) - 2 ** 37],
  ['long', ['double', 'long'], 2n ** 62n + 1n, { long: 2n ** 62n + 1n }],
  ['long', millis, 5, 5],
  [millis, 'long', 5, 5],
  [decimal(4, 0), decimal(6, 2), '-12', '-12.00'],
  [decimal(4, 2), { ...sixteen, ...logical('fixed', 'decimal'), precision: 9, scale: 2 }, '-0.05', '-0.05'],
  [decimal(4, 2), 'bytes', '0.05', Buffer.of(5)],
  [sixteen, { ...sixteen, logicalType: 'uuid' }, Buffer.alloc(16), '00000000-0000-0000-0000-000000000000'],
  [record({}, 'a.A'), [record({}, 'b.A'), record({}, 'a.A')], {}, { 'a.A': {} }],
  [record({}, 'a.A'), [record({}, 'b.A'), { ...record({}, 'B'), aliases: ['a.A'] }], {}, { B: {} }],
  [
    record({ a: 'int', b: 'int' }, 'I'),
    record({ b: { of: 'int', aliases: ['a'] } }, 'I'),
    { a: 1, b: 2 },
    { b: 2 },
  ],
])('%j is read as %j', async (writer, reader, v, expected) => {
  expect(await readAs(writer, reader, v)).toStrictEqual(expected)
})

test.each([
  [decimal(4, 2), 'string', '0.65', 'R.v was written as decimal(4, 2), which cannot be read as string'],
  ['bytes', decimal(4, 2), Buffer.of(1), 'as bytes, which cannot be read as decimal(4, 2)'],
  [decimal(4, 2), decimal(4, 3), '1', 'cannot be read as decimal(4, 3)'],
  [decimal(4, 2), logical('bytes', 'big-decimal'), '1', 'cannot be read as big-decimal'],
  [logical('int', 'date'), millis, 1, 'as date, which cannot be read as timestamp-millis'],
  [millis, ['double', logical('long', 'local-timestamp-millis')], 1, 'as local-timestamp-millis'],
  [sixteen, { ...sixteen, size: 8 }, Buffer.alloc(16), 'Id (16 bytes), which cannot be read as Id (8 bytes)'],
])('%j is never read as %j', async (writer, reader, v, message) => {
  await expect(readAs(writer, reader, v)).rejects.toThrow(message)
})

test.each([
  [
    ['int', 'string'],
    ['null', 'long'],
    { int: 1 },
    1,
    { string: 'a' },
    'as string, which is none of: null, long',
  ],
  [['null', 'int'], 'int', 1, 1, null, 'R.v was written as null'],
  [suit(['a', 'b']), suit(['a']), 'a', 'a', 'b', `R.v is 'b', which Suit lacks`],
  [list('int'), list('string'), [], [], [1], 'an item of R.v was written as int'],
  [['null', record({}, 'I')], ['null', record({ n: 'int' }, 'I')], null, null, {}, 'I.n was not written'],
])('%j as %j fails only for the records that cannot be read', async (from, to, good, read, bad, message) => {
  const [writer, reader] = pair(record({ v: from }), record({ v: to }))
  const failure = await decode(reader, await encode(writer, { v: bad })).catch((error) => error)
  expect(failure).toBeInstanceOf(SchemaMismatch)
  expect(failure.message).toContain(message)
  expect(await decode(reader, await encode(writer, { v: good }))).toStrictEqual({ v: read })
})

test('each record gets its own copy of a default, from whichever branch it fits', async () => {
  const inner = record({ bytes: 'bytes', list: { of: list('double'), default: [-0, 'NaN'] } }, 'I')
  const [writer, reader] = pair(record({}), record({ v: { of: ['null', inner], default: { bytes: 'a' } } }))
  const bytes = await encode(writer, {})
  const { v } = await decode(reader, bytes)
  v.bytes.fill(0)
  v.list.pop()
  expect(await decode(reader, bytes)).toStrictEqual({ v: { bytes: Buffer.from('a'), list: [-0, NaN] } })
})

test.each([
  [['null', 'int'], 'a'],
  [record({ a: { of: 'int', default: 1 } }, 'I'), 5],
  [{ type: 'map', values: 'int' }, []],
])('%j refuses the default %j', (of, value) => {
  expect(() => parseType(record({ v: { of, default: value } }))).toThrow('incompatible field default')
})

test('text from a schema stays text in the generated code', async () => {
  const text = '"`\'\\\n\u2028${fail()} */ }); throw 1 //'
  const value = { [text]: text, ['__proto__']: text }
  const schema = record({ v: { of: { type: 'map', values: 'string' }, default: value, aliases: [text] } })
  for (const [writer, reader] of [pair(record({}), schema), pair(schema)])
    expect(Object.entries((await decode(reader, await encode(writer, {}))).v)).toEqual(Object.entries(value))
})

describe.each(['__proto__', 'constructor', 'toString', 'hasOwnProperty', 'class'])('the name %s', (name) => {
  const json = JSON.stringify

  test('serves for a field, a symbol and a branch', async () => {
    const named = { type: 'enum', name, symbols: ['a', name] }
    const [writer, reader] = pair(record({ [name]: ['int', named], name: 'int', type: 'int' }))
    const value = { [name]: { [name]: name }, name: 1, type: 2 }
    const read = await decode(reader, await encode(writer, writer.fromJson(JSON.parse(json(value)))))
    expect(json(read)).toBe(json(value))
    expect(Object.getPrototypeOf(read)).toBe(Object.prototype)
  })

  test('is missing when it is only inherited', async () => {
    const schema = record({ [name]: { of: 'int', default: 4 } })
    for (const [writer, reader] of [pair(record({}), schema), pair(schema)])
      expect(json(await decode(reader, await encode(writer, {})))).toBe(`{"${name}":4}`)
    expect(() => validate({ definition: record({ [name]: record({}, 'I') }) }, {})).toThrow(
      `${name} must be a I record, but is missing`,
    )
    expect(() => validate({ definition: record({}) }, { [name]: 1 })).toThrow(`${name} is not a field of R`)
  })
})
