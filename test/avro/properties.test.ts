import avsc from 'avsc'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson, stringifyJson } from '../../src/avro/json-text.js'
import { parseType } from '../../src/avro/parse-type.js'
import { BadRecord } from '../../src/base/errors.js'
import { decode, encode, framed, pair, record, valuesOf } from './support.js'

const everything = record({
  nothing: 'null',
  flag: 'boolean',
  int: 'int',
  long: 'long',
  float: 'float',
  double: 'double',
  text: 'string',
  bytes: 'bytes',
  fixed: { type: 'fixed', name: 'F', size: 3 },
  suit: { type: 'enum', name: 'Suit', symbols: ['a', 'b', 'c'] },
  list: { type: 'array', items: ['string', 'null'] },
  map: { type: 'map', values: record({ n: 'long' }, 'n.Inner') },
  wide: ['double', 'null', 'long', 'int', 'string', 'Suit', 'n.Inner', record({ n: 'long' }, 'Twin')],
  children: { type: 'array', items: record({ next: ['null', 'Node'] }, 'Node') },
  last: 'int',
})
const values = valuesOf(parseType(everything))
const check = (arbitrary, run, numRuns = 300) => fc.assert(fc.property(arbitrary, run), { seed: 3, numRuns })

test('writes what stock avsc reads and writes', async () => {
  const stock = avsc.Type.forSchema(everything)
  const [writer, reader] = pair(everything)
  // Stock avsc is exact only this far.
  const modest = fc.integer({ min: -(2 ** 51), max: 2 ** 51 })
  await check(valuesOf(parseType(everything), modest), async (value) => {
    const theirs = framed(stock.toBuffer(value))
    expect(await encode(writer, value)).toEqual(theirs)
    expect(await decode(reader, theirs)).toStrictEqual(value)
  })
})

test('every long matches its 64 bits as avsc unpacks them', async () => {
  const stock = avsc.types.LongType.__with({
    fromBuffer: (bytes) => bytes.readBigInt64LE(),
    toBuffer: (n) => Buffer.from(BigInt64Array.of(n).buffer),
    fromJSON: BigInt,
    toJSON: Number,
    isValid: (n) => typeof n === 'bigint',
    compare: () => 0,
  })
  const [writer, reader] = pair(record({ n: 'long' }))
  const edges = fc
    .tuple(fc.bigInt(0n, 63n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n))
    .map(([bits, near, sign]) => BigInt.asIntN(64, sign * 2n ** bits + near))
  const longs = fc.oneof(edges, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.constant(-5000000000000001n))
  await check(
    longs,
    async (big) => {
      const n = Number.isSafeInteger(Number(big)) ? Number(big) : big
      const theirs = framed(stock.toBuffer(big))
      expect(await encode(writer, { n })).toEqual(theirs)
      expect(await encode(writer, { n: big })).toEqual(theirs)
      expect(await decode(reader, theirs)).toStrictEqual({ n })
    },
    3000,
  )
})

test('a value survives bytes, JSON, and a reader that skips most of it', async () => {
  const [writer, reader] = pair(everything)
  const [fullWriter, skipper] = pair(everything, record({ last: 'int' }))
  await check(values, async (value) => {
    const bytes = await encode(writer, value)
    expect(await decode(writer, bytes)).toStrictEqual(value)
    expect(await decode(reader, bytes)).toStrictEqual(value)
    expect(reader.fromJson(parseJson(stringifyJson(value)))).toStrictEqual(value)
    expect(await decode(skipper, await encode(fullWriter, value))).toStrictEqual({ last: value.last })
  })
})

test('cut bytes are a BadRecord, and changed ones a BadRecord or a valid value', async () => {
  const [writer, reader] = pair(everything)
  await check(fc.tuple(values, fc.nat(), fc.nat(255)), async ([value, place, byte]) => {
    const bytes = await encode(writer, value)
    await expect(decode(reader, bytes.subarray(0, place % bytes.length))).rejects.toThrow(BadRecord)
    bytes[5 + (place % (bytes.length - 5))] = byte
    const result = await decode(reader, bytes).catch((error) => error)
    if (!(result instanceof BadRecord))
      expect(await decode(reader, await encode(writer, result))).toEqual(result)
  })
})
