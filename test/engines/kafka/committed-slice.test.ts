import zlib from 'node:zlib'
import { crc32c } from '@node-rs/crc32'
import fc from 'fast-check'
import { compressFrameSync } from 'lz4-napi'
import { compressSync } from 'snappy'
import { describe, expect, it } from 'vitest'
import { committedSlice } from '../../../src/engines/kafka/reading/committed-slice.js'
import { MAX_EXPANDED_BYTES } from '../../../src/engines/kafka/reading/decompress.js'
import { eachRecord } from '../../../src/ports/read-range.js'
import { BATCH, writeInt64 } from '../../../src/records/batch.js'
import { write } from '../contract.js'

const at = { topic: 'orders', partition: 3 }
const [TRANSACTIONAL, CONTROL] = [0x10, 0x20]

/** A batch as a broker stores it. `body` may replace its records. */
function stored(offset, records, { attributes = 0, producerId = -1n, span = records.length, body } = {}) {
  const [plain] = write(at, records.length > 0 ? records : ['']).batches
  const content = plain.subarray(BATCH.records, records.length > 0 ? undefined : 0)
  const batch = Buffer.concat([plain.subarray(0, BATCH.records), body?.(content) ?? content])
  writeInt64(batch, BATCH.baseOffset, offset)
  batch.writeInt32BE(batch.length - BATCH.leaderEpoch, BATCH.length)
  batch.writeInt16BE(attributes, BATCH.attributes)
  batch.writeInt32BE(span - 1, BATCH.lastOffsetDelta)
  batch.writeBigInt64BE(producerId, BATCH.producerId)
  batch.writeInt32BE(records.length, BATCH.count)
  batch.writeUInt32BE(crc32c(batch.subarray(BATCH.attributes)), BATCH.crc)
  return batch
}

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
  it('gives exactly the committed records, from any offset and wherever fetches are cut', () => {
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
    fc.assert(property, { seed: 12, numRuns: 300 })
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
      expect(() => read([stored(0, ['a']), batch])).toThrow(/offset 1 of topic "orders" partition 3.*corrupt/)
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

  const repeat = (bytes, count) => Buffer.concat(Array(count).fill(bytes))
  const megabytes = MAX_EXPANDED_BYTES / 2 ** 20 + 1
  it.each([
    ['gzip', 1, () => repeat(zlib.gzipSync(Buffer.alloc(2 ** 20)), megabytes)],
    ['snappy', 2, () => compressSync(Buffer.alloc(MAX_EXPANDED_BYTES + 1))],
    ['lz4', 3, () => compressFrameSync(Buffer.alloc(MAX_EXPANDED_BYTES + 1))],
    // A frame of blocks that each repeat one byte 128 KB times.
    ['zstd', 4, () => Buffer.from(`28b52ffd0038${'02001000'.repeat(8 * megabytes)}03001000`, 'hex')],
  ])('are refused when %s expands past the limit', (_, attributes, body) => {
    expect(() => read([stored(0, ['a'], { attributes, body })])).toThrow('more than the limit of 128 MB')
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
