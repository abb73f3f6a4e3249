import { describe, expect, test, vi } from 'vitest'
import { parseJson, stringifyJson } from '../../src/avro/json-text.js'
import { BadRecord, Outage, Pending, SchemaMismatch, whenReady } from '../../src/base/errors.js'
import { Codecs } from '../../src/codecs/codec.js'
import { validate } from '../../src/codecs/formats.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { codecOf, decode, encode, framed, memoryRegistry, pair, record } from './support.js'

const logical = (type, logicalType, rest = {}) => ({ type, logicalType, ...rest })
const money = logical('bytes', 'decimal', { precision: 6, scale: 2 })
const suit = { type: 'enum', name: 'Suit', symbols: ['a', 'b'] }
const list = (items) => ({ type: 'array', items })
const map = (values) => ({ type: 'map', values })
const chain = record({ next: ['null', 'R'] })

async function readAs(writerType, readerType, v) {
  const [writer, reader] = pair(record({ v: writerType }), record({ v: readerType }))
  return (await decode(reader, await encode(writer, { v }))).v
}

describe('writing', () => {
  test.each([
    ['int', 2 ** 31, 'v must be an int (a whole number of 32 bits), but is 2147483648'],
    ['int', 1n, 'v must be an int'],
    ['long', 2 ** 53, 'v must be a long'],
    ['long', 2n ** 63n, 'v must be a long'],
    ['float', 1e39, 'v must be a float'],
    ['string', undefined, 'v must be a string, but is missing'],
    ['string', 'a\ud800', 'v must be a string'],
    [logical('string', 'uuid'), 'abc', `v must be a uuid, but is 'abc'`],
    [suit, 'toString', `v must be one of 'a', 'b', but is 'toString'`],
    [suit, ['a'], 'v must be one of'],
    [money, '1.234', 'v must be a decimal as text, with up to 4 digits before the point and 2 after'],
    [money, '10000', 'v must be a decimal'],
    [money, 1.5, 'v must be a decimal'],
    [map('int'), new Map([['a', 1]]), 'v must be a map'],
    [map('int'), { 'a b': 'x' }, 'v["a b"] must be an int'],
    [['null', 'int'], undefined, 'but is missing'],
    [['int', 'string'], 1, 'v must be one of { "int": … }, { "string": … }, but is 1'],
    [['int', 'string'], { int: 'x' }, 'v.int must be an int'],
    [
      list(['null', record({ a: 'int' }, 'I')]),
      [null, { a: 1, b: 2 }],
      'v[1].b is not a field of I, which has: a',
    ],
    [record({ a: 'int' }, 'I'), { a: 1, constructor: 2 }, 'v.constructor is not a field of I'],
    [record({ a: { of: 'int', default: 1 } }, 'I'), Promise.resolve(), 'v must be a I record'],
    [record({ a: { of: 'int', default: 1 } }, 'I'), null, 'v must be a I record, but is null'],
  ])('refuses a wrong %j and leaves the output as it was', async (type, v, message) => {
    const codec = codecOf(record({ first: 'string', v: type }))
    await codec.prepareToWrite()
    const out = new ByteWriter()
    out.text('before')
    expect(() => codec.encode({ first: 'x', v }, out)).toThrow(BadRecord)
    expect(() => codec.encode({ first: 'x', v }, out)).toThrow(message)
    expect(out.written().toString()).toBe('before')
  })

  test('a missing field takes its default, exactly', async () => {
    const schema = record({
      a: { of: 'long', default: -5000000000000001 },
      b: { of: list('long'), default: [2n ** 62n + 1n] },
      c: { of: ['int', 'string'], default: 4 },
      d: { of: money, default: '\u00ff' },
      e: { of: ['string', 'null'], default: 'é' },
    })
    const full = { a: -5000000000000001, b: [2n ** 62n + 1n], c: { int: 4 }, d: '-0.01', e: 'é' }
    const [writer, reader] = pair(schema)
    expect(await decode(reader, await encode(writer, {}))).toStrictEqual(full)
    const [old, current] = pair(record({}), schema)
    expect(await decode(current, await encode(old, {}))).toStrictEqual(full)
  })

  test.each([
    [money, '1.28', [4, 0x00, 0x80]],
    [money, '-1.28', [2, 0x80]],
    [money, '0.00', [2, 0]],
    [logical('fixed', 'decimal', { name: 'F', size: 3, precision: 5 }), '-2', [0xff, 0xff, 0xfe]],
    [logical('bytes', 'big-decimal'), '1.5', [6, 2, 15, 2]],
    [
      logical('fixed', 'uuid', { name: 'U', size: 16 }),
      '11111111-1111-1111-1111-111111111111',
      Array(16).fill(17),
    ],
    [logical('bytes', 'decimal', { precision: 1, scale: 2 }), Buffer.from([7]), [2, 7]],
    [map('int'), JSON.parse('{"__proto__":1}'), [2, 18, ...Buffer.from('__proto__'), 2, 0]],
    ['string', '\ufeff\ufffd', [12, 0xef, 0xbb, 0xbf, 0xef, 0xbf, 0xbd]],
  ])('%j holds %j as the specification says', async (type, v, body) => {
    const [writer, reader] = pair(record({ v: type }))
    expect(await encode(writer, { v })).toEqual(framed(body))
    expect(await decode(reader, framed(body))).toStrictEqual({ v })
  })

  test('validates with no registry, a value that contains itself too', () => {
    const loop = { next: null }
    expect(() => validate({ definition: chain }, loop)).not.toThrow()
    loop.next = loop
    expect(() => validate({ definition: chain }, loop)).toThrow('nested more than 1000 levels deep')
  })

  test('registers a new subject, but never a new version', async () => {
    const registry = memoryRegistry()
    const first = codecOf(record({}), registry)
    expect(() => first.encode({}, new ByteWriter())).toThrow(Pending)
    await first.prepareToWrite()
    const second = codecOf(chain, registry)
    await expect(second.prepareToWrite()).rejects.toThrow('weir schemas register')
    await registry.register('t-value', JSON.stringify(chain))
    expect(await encode(second, { next: null })).toEqual(framed([0], 2))
  })
})

describe('reading', () => {
  const huge = [0xfe, 0xff, 0xff, 0xff, 0x0f]
  test.each([
    ['int', [2, 2], '1 bytes follow'],
    ['int', [0x80, 0x80, 0x80, 0x80, 0x10], 'larger than 32 bits'],
    ['long', [...Array(9).fill(0xff), 2], 'larger than 64 bits'],
    ['long', Array(12).fill(0xff), 'longer than 10 bytes'],
    ['boolean', [2], 'boolean is written as 2'],
    ['string', [2, 0xff], 'not valid UTF-8'],
    ['string', [1], 'bytes end before'],
    ['bytes', huge, 'bytes end before'],
    [suit, [4], 'enum index'],
    [['null', 'int'], [4], 'union index'],
    [list('null'), huge, 'more items than it has bytes'],
    [map('null'), huge, 'more items than it has bytes'],
    [['null', 'R'], [...Array(5000).fill(2), 0], 'nested more than 1000'],
  ])('refuses a corrupt %j', async (type, body, message) => {
    const [writer, reader] = pair(record({ v: type }))
    await writer.prepareToWrite()
    for (const codec of [writer, reader]) {
      await expect(decode(codec, framed(body))).rejects.toThrow(BadRecord)
      await expect(decode(codec, framed(body))).rejects.toThrow(message)
    }
  })

  test('refuses bytes with no framing', async () => {
    await expect(decode(codecOf(chain), Buffer.from('{"next":null}'))).rejects.toThrow(`Confluent's framing`)
  })

  test('takes a value nested to the limit, as bytes and as JSON', async () => {
    const [writer, reader] = pair(chain)
    const text = `${'{"next":'.repeat(1000)}null${'}'.repeat(1000)}`
    const bytes = await encode(writer, writer.fromJson(parseJson(text)))
    expect(stringifyJson(await decode(reader, bytes))).toBe(text)
  })

  test('reads blocks that give their size', async () => {
    const codec = codecOf(record({ v: list('int') }))
    await codec.prepareToWrite()
    expect(await decode(codec, framed([3, 4, 2, 4, 2, 6, 0]))).toEqual({ v: [1, 2, 3] })
  })

  test('follows compatible changes', async () => {
    expect(await readAs('int', ['null', 'long'], 5)).toBe(5)
    expect(await readAs(['null', 'int'], ['long', 'int', 'null'], 5)).toEqual({ int: 5 })
    expect(await readAs(['int', 'long'], 'double', { int: 5 })).toBe(5)
    expect(await readAs(suit, { ...suit, symbols: ['a', 'z'], default: 'z' }, 'b')).toBe('z')
    expect(await readAs(money, { ...money, precision: 9, scale: 3 }, '1.5')).toBe('1.500')
    const renamed = record({ b: { of: 'int', aliases: ['a'] }, a: 'int' }, 'new.I')
    expect(await readAs(record({ a: 'int' }, 'old.I'), renamed, { a: 1 })).toEqual({ a: 1, b: 1 })
  })

  test.each([
    ['long', 'int', 1],
    [logical('long', 'timestamp-micros'), ['null', logical('long', 'timestamp-millis')], 1],
    [money, { ...money, scale: 1 }, '1'],
    [record({}, 'I'), record({ added: 'int' }, 'I'), {}],
  ])('%j cannot be read as %j', async (writer, reader, v) => {
    await expect(readAs(writer, reader, v)).rejects.toThrow(SchemaMismatch)
  })

  test(`ignores an invalid default in the writer's schema`, async () => {
    const registry = memoryRegistry()
    await registry.register('x', JSON.stringify(record({ v: { of: ['int', 'null'], default: null } })))
    expect(await decode(codecOf(record({ v: ['null', 'int'] }), registry), framed([0, 2]))).toEqual({ v: 1 })
  })

  test('asks once for each id, and again after an outage', async () => {
    const schemaById = vi
      .fn()
      .mockRejectedValueOnce(new Outage('down'))
      .mockResolvedValue({ type: 'AVRO', text: JSON.stringify(chain), references: [] })
    const codec = codecOf(chain, { schemaById })
    const results = await Promise.allSettled([1, 2, 3].map(() => decode(codec, framed([0]))))
    expect(results.map((result) => result.reason.name)).toEqual(['Outage', 'Outage', 'Outage'])
    expect(await decode(codec, framed([0]))).toEqual({ next: null })
    expect(schemaById).toHaveBeenCalledTimes(2)
  })

  test('remembers an unknown id for a while', async () => {
    const registry = memoryRegistry()
    const codec = codecOf(chain, registry)
    await expect(decode(codec, framed([0]))).rejects.toThrow('the registry has no schema 1')
    await registry.register('x', JSON.stringify(chain))
    expect(() => codec.decode(framed([0]), 0, 6)).toThrow(SchemaMismatch)
    const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 11_000)
    expect(await decode(codec, framed([0]))).toEqual({ next: null })
    later.mockRestore()
  })

  test.each([
    ['string', 'k', 'k'],
    ['long', 2n ** 62n + 1n, '4611686018427387905'],
    [['int', 'string'], { int: 42 }, '42'],
    [record({ id: ['null', 'int'] }), { id: 42 }, '42'],
    [record({ b: 'int', a: 'string' }), { b: 1, a: 'x' }, '{"a":"x","b":1}'],
  ])('reads a key of %j as text', async (schema, value, text) => {
    const registry = memoryRegistry()
    const bytes = await encode(codecOf(schema, registry), value)
    const codecs = new Codecs(registry)
    expect(await whenReady(() => codecs.decodeKey(bytes, 0, bytes.length))).toBe(text)
  })
})

describe('JSON', () => {
  const millis = logical('long', 'timestamp-millis')
  const twins = [record({ id: 'int' }, 'n.A'), record({ id: 'int' }, 'n.B'), record({ x: 'int' }, 'n.C')]
  function read(type, text) {
    const definition = record({ v: type })
    const value = codecOf(definition).fromJson(parseJson(`{"v": ${text}}`))
    validate({ definition }, value)
    return value.v
  }

  test.each([
    ['long', '9007199254740993', 9007199254740993n],
    ['long', '"-12"', -12],
    ['double', '100000000000000000000', 1e20],
    ['double', '3.14159265358979323846', Math.PI],
    [millis, '"2026-01-31T18:30:00.25+05:30"', Date.UTC(2026, 0, 31, 13, 0, 0, 250)],
    [millis, '"1969-12-31 23:59:59.999999z"', -1],
    [['null', millis], '{"long": "1970-01-01T00:01Z"}', 60_000],
    [logical('long', 'timestamp-nanos'), '"2026-01-01T00:00:00.000000001Z"', 1767225600000000001n],
    [logical('long', 'local-timestamp-micros'), '"1970-01-01T00:00:01"', 1_000_000],
    [logical('int', 'date'), '"1970-02-01"', 31],
    [logical('int', 'time-millis'), '"00:01:01.5"', 61_500],
    [money, '12.5', '12.5'],
    [{ ...money, precision: 30, scale: 20 }, '0.10000000000000000001', '0.10000000000000000001'],
    [{ ...money, precision: 30, scale: 20 }, '-0.00000012', '-0.00000012'],
    ['bytes', '"a\\u00ff"', Buffer.from([97, 255])],
    ['bytes', '{"type": "Buffer", "data": [1]}', Buffer.from([1])],
    [['null', 'string'], '{"string": "a"}', 'a'],
    [['null', map('int')], '{"map": 1}', { map: 1 }],
    [['null', map('int')], '{"map": {"a": 1}}', { a: 1 }],
    [['bytes', 'string'], '"a"', { string: 'a' }],
    [['float', 'double'], '0.1', { double: 0.1 }],
    [['int', 'long'], '3000000000', { long: 3000000000 }],
    [twins, '{"x": 1}', { 'n.C': { x: 1 } }],
    [twins, '{"B": {"id": 1}}', { 'n.B': { id: 1 } }],
  ])('reads %j from %s', (type, text, value) => {
    expect(read(type, text)).toStrictEqual(value)
  })

  test.each([
    [millis, '"2026-01-31T18:30:00"', /v must be .* ambiguous/],
    [millis, '"2026-02-30T00:00:00Z"', 'v must be'],
    ['long', '9007199254740993.5', 'v must be a long'],
    ['bytes', '"€"', 'v must be bytes'],
    [twins, '{"id": 1}', 'fits several'],
    [twins, '{"n.C": {"x": "1"}}', 'v["n.C"].x must be an int'],
    ['int', '1,', 'not valid JSON'],
    [['null', 'R'], `${'{"v":'.repeat(100_000)}null${'}'.repeat(100_000)}`, 'nested more than'],
  ])('refuses wrong JSON for %j', (type, text, message) => {
    expect(() => read(type, text)).toThrow(BadRecord)
    expect(() => read(type, text)).toThrow(message)
  })
})
