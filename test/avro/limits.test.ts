import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { readFramed, schemaIdOf } from '../../src/avro/framing.js'
import { parseType } from '../../src/avro/parse-type.js'
import { readerOf } from '../../src/avro/resolve.js'
import { BadRecord } from '../../src/base/errors.js'
import { validate } from '../../src/codecs/formats.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { MAX_ITEMS, MAX_STRING_BYTES } from '../../src/values/limits.js'
import { framed, record } from './support.js'

const list = (items) => ({ type: 'array', items })

/** A record that starts with `claim`, and has the bytes to back it. */
function readClaim(type, claim, size) {
  const out = new ByteWriter()
  out.varint(claim)
  const bytes = Buffer.alloc(5 + out.length + size)
  out.written().copy(bytes, 5)
  return readFramed(parseType(type), bytes, 0, bytes.length)
}

test('a value past a limit is refused from its length alone, in both directions', () => {
  for (const type of [list('int'), { type: 'map', values: 'int' }])
    expect(() => readClaim(type, MAX_ITEMS + 1, MAX_ITEMS + 2)).toThrow('over 5000000 items')
  for (const type of ['string', 'bytes'])
    expect(() => readClaim(type, MAX_STRING_BYTES + 1, MAX_STRING_BYTES + 1)).toThrow('limit of 64 MB')
  const write = (definition, value) => () => validate({ definition }, value)
  expect(write(list(list('int')), [[1], new Array(MAX_ITEMS - 2)])).toThrow('over 5000000 items')
  expect(write('string', 'a'.repeat(MAX_STRING_BYTES + 1))).toThrow('limit of 64 MB')
  expect(write('bytes', Buffer.alloc(MAX_STRING_BYTES + 1))).toThrow('limit of 64 MB')
  expect(write(list('null'), Array(1_000_010).fill(null))).toThrow('more items than it has bytes')
})

test('a value at the limit of items is read', () => {
  expect(readClaim(list('int'), MAX_ITEMS, MAX_ITEMS + 1)).toHaveLength(MAX_ITEMS)
})

test('nesting is limited in a field that the reader skips, and in a record that can never end', () => {
  const deep = framed([...Array(1000).fill(2), 0])
  const skipper = readerOf(parseType(record({ next: ['null', 'R'] })), parseType(record({})))
  expect(() => readFramed(skipper, deep, 0, deep.length)).toThrow('nested more than 1000')
  expect(() => readFramed(parseType(record({ next: 'R' })), deep, 0, 5)).toThrow('nested more than 1000')
})

test('any bytes give a value or a BadRecord, whatever lies beyond their end', async () => {
  const branches = [
    ...['null', 'boolean', 'int', 'long', 'float', 'double', 'string', 'R', list('R')],
    { type: 'map', values: 'long' },
    { type: 'enum', name: 'E', symbols: ['a', 'b'] },
    { type: 'fixed', name: 'F', size: 2, logicalType: 'decimal', precision: 4 },
    { type: 'bytes', logicalType: 'big-decimal' },
  ]
  const writer = parseType(record({ v: branches }))
  const older = [record({}), record({ v: ['double', 'bytes', 'R', list('R')] })]
  const readers = [writer, ...older.map((definition) => parseType(definition))].map((type) =>
    readerOf(writer, type),
  )
  // Small even bytes are indexes and lengths that lead somewhere.
  const byte = fc.oneof({ arbitrary: fc.nat(12).map((n) => 2 * n), weight: 5 }, fc.nat(255), fc.constant(0))
  const inputs = fc.oneof(
    { arbitrary: fc.array(byte, { maxLength: 12 }).map((body) => framed(body)), weight: 9 },
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  )
  let values = 0
  const outcome = (reader, bytes, filler) => {
    const padded = Buffer.concat([bytes, Buffer.alloc(16, filler)])
    try {
      schemaIdOf(padded, 0, bytes.length)
      const value = readFramed(reader, padded, 0, bytes.length)
      values++
      return value
    } catch (error) {
      if (!(error instanceof BadRecord) || /undefined|not a function/.test(error.message)) throw error
      return error.message
    }
  }
  const property = fc.property(inputs, fc.constantFrom(...readers), (bytes, reader) => {
    expect(outcome(reader, bytes, 0)).toStrictEqual(outcome(reader, bytes, 0xff))
  })
  await fc.assert(property, { seed: 11, numRuns: 4000 })
  expect(values).toBeGreaterThan(200)
})
