import zlib from 'node:zlib'
import * as fc from 'fast-check'
import { compressFrameSync } from 'lz4-napi'
import { compressSync } from 'snappy'
import { describe, expect, it } from 'vitest'
import { committedSlice, MAX_HEADERS } from '../../../src/engines/kafka/reading/committed-slice.js'
import { eachRecord } from '../../../src/ports/read-range.js'
import { BATCH } from '../../../src/records/batch.js'
import { stored } from '../../records/stored.js'

const at = { topic: 'orders', partition: 3 }
const [TRANSACTIONAL, CONTROL] = [0x10, 0x20]

function read(batches, offset = 0, aborted = []) {
  const slice = committedSlice({ ...at, offset }, { records: Buffer.concat(batches), aborted, stableEnd: 0 })
  const values = []
  eachRecord(slice, offset, Infinity, (cursor) => values.push(String(cursor.record().value)))
  return { values, next: slice.nextOffset }
}

/** Plays steps into a log, and keeps the broker's index of aborted transactions. */
function play(steps) {
  const log = { batches: [], aborted: [], committed: [], end: 0 }
  const open = new Map()
  const append = (records, options) => {
    log.batches.push({ last: log.end + records.length - 1, bytes: stored(log.end, records, options) })
    log.end += records.length
  }
  for (const [producerId, action] of [...steps, ...PRODUCERS.map((id) => [id, 'abort'])]) {
    const offsets = [log.end, log.end + 1]
    const records = offsets.map((offset) => ({ key: Buffer.alloc(4), value: Buffer.from(`${offset}`) }))
    if (action === 'plain') {
      log.committed.push(...offsets)
      append(records)
    } else if (action === 'write') {
      open.set(producerId, [...(open.get(producerId) ?? []), ...offsets])
      append(records, { attributes: TRANSACTIONAL, producerId })
    } else if (open.has(producerId)) {
      if (action === 'commit') log.committed.push(...open.get(producerId))
      else log.aborted.push({ producerId, firstOffset: open.get(producerId)[0], last: log.end })
      open.delete(producerId)
      const marker = { key: Buffer.from([0, 0, 0, action === 'commit' ? 1 : 0]), value: Buffer.alloc(6) }
      append([marker], { attributes: TRANSACTIONAL | CONTROL, producerId })
    }
  }
  return log
}
// The last two are one number as doubles.
const PRODUCERS = [0n, 2n ** 60n, 2n ** 60n + 1n]

describe('a fetched partition', () => {
  it('gives exactly the committed records, from any offset and wherever fetches are cut', async () => {
    const action = fc.constantFrom('write', 'write', 'commit', 'abort', 'plain')
    const steps = fc.array(fc.tuple(fc.constantFrom(...PRODUCERS), action), { maxLength: 40, size: 'max' })
    const property = fc.property(steps, fc.nat(40), fc.nat(900), (steps, from, extraBytes) => {
      const log = play(steps)
      const seen = []
      for (let offset = from; offset < log.end;) {
        const rest = log.batches.filter(({ last }) => last >= offset).map(({ bytes }) => bytes)
        const fetched = Buffer.concat(rest).subarray(0, rest[0].length + extraBytes)
        const aborted = log.aborted.filter(({ last }) => last >= offset)
        const { values, next } = read([fetched], offset, aborted)
        expect(next).toBeGreaterThan(offset)
        seen.push(...values.map(Number))
        offset = next
      }
      expect(seen).toEqual(log.committed.filter((offset) => offset >= from).sort((a, b) => a - b))
    })
    await fc.assert(property, { seed: 12, numRuns: 300 })
  })

  it('moves past empty batches, gaps and a compacted tail', () => {
    expect(read([stored(5, [], { span: 3 }), stored(20, [], { span: 1 })])).toEqual({ values: [], next: 21 })
    expect(read([stored(5, ['a'], { span: 10 })], 6)).toEqual({ values: [], next: 15 })
  })

  it('stays in place when its only batch is cut short', () => {
    const batch = stored(4, ['a'])
    for (let size = 0; size < batch.length; size++)
      expect(read([batch.subarray(0, size)], 4)).toEqual({ values: [], next: 4 })
  })

  it('is refused if any byte under the CRC is flipped', () => {
    for (let index = BATCH.crc; index < stored(1, ['b']).length; index++) {
      const batch = stored(1, ['b'])
      batch[index] ^= 1
      expect(read([stored(0, ['a']), batch])).toEqual({ values: ['a'], next: 1 })
      expect(() => read([batch], 1)).toThrow(/offset 1 of topic "orders" partition 3.*corrupt/)
    }
  })

  it('is refused in an older message format', () => {
    const message = Buffer.from(
      '0000000000000000' + '0000000f' + 'aabbccdd' + '0000ffffffff0000000161',
      'hex',
    )
    expect(() => read([message])).toThrow(/message format 0.*Copy the records/)
  })
})

describe('compressed batches', () => {
  it('are read as raw snappy, which clients other than Java write', () => {
    expect(read([stored(0, ['a', 'b'], { attributes: 2, body: compressSync })]).values).toEqual(['a', 'b'])
  })

  it('are read whole when they have several frames', () => {
    const inTwo = (compress) => (bytes) =>
      Buffer.concat([bytes.subarray(0, 5), bytes.subarray(5)].map((part) => compress(part)))
    for (const [attributes, compress] of [
      [3, compressFrameSync],
      [4, zlib.zstdCompressSync],
    ])
      expect(read([stored(0, ['a', 'b'], { attributes, body: inTwo(compress) })]).values).toEqual(['a', 'b'])
  })

  it('are refused when records are missing, or have too many headers', () => {
    const body = (bytes) => zlib.gzipSync(bytes.subarray(0, bytes.length / 2))
    expect(() => read([stored(0, ['a', 'b'], { attributes: 1, body })])).toThrow(
      'as many records as it claims',
    )
    const record = { key: null, value: null, headers: Array(MAX_HEADERS + 1).fill(['', null]) }
    expect(() => read([stored(0, [record], { attributes: 1, body: zlib.gzipSync })])).toThrow(
      '100000 headers',
    )
  })

  it.each([1, 2, 3, 4, 5])('are refused when codec %i meets garbage', (attributes) => {
    const batch = stored(0, ['not compressed at all'], { attributes })
    expect(() => read([batch])).toThrow('Cannot read the batch at offset 0')
  })

  it('make a shorter slice when they expand a lot', () => {
    const options = { attributes: 1, body: zlib.gzipSync }
    const large = [{ key: null, value: Buffer.alloc(9 * 2 ** 20) }]
    expect(read([0, 1, 2].map((offset) => stored(offset, large, options))).next).toBe(2)
  })
})
