import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { BadRecord } from '../../src/base/errors.js'
import { BATCH, openBatch, readInt64, writeInt64 } from '../../src/records/batch.js'
import { BATCH_OVERHEAD, BatchWriter, writeBody } from '../../src/records/batch-writer.js'
import { ByteWriter } from '../../src/records/byte-writer.js'
import { RecordCursor } from '../../src/records/record-cursor.js'

const bytes = (maxLength) =>
  fc.option(fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array)))
const record = fc.record(
  {
    key: bytes(20),
    value: bytes(400),
    headers: fc.array(fc.tuple(fc.string({ unit: 'binary' }), bytes(10)), { maxLength: 3 }),
    timestamp: fc.oneof(
      fc.integer({ min: 0, max: 2 ** 48 }),
      fc.integer({ min: 1.8e12, max: 1.8e12 + 5000 }),
    ),
  },
  { noNullPrototype: true },
)

function recordsOf(batch) {
  const records = []
  for (const cursor = new RecordCursor().open(openBatch(batch)); cursor.next();) records.push(cursor.record())
  return records
}

function bodyOf(each) {
  const body = new ByteWriter()
  writeBody(body, each)
  return body.written()
}

it('reads back what a reused writer wrote, in batches with true headers and within the limit', async () => {
  const rounds = fc.array(fc.array(record, { maxLength: 20 }), { maxLength: 3 })
  const property = fc.property(
    rounds,
    fc.integer({ min: 100, max: 3000 }),
    fc.nat(2 ** 31 - 1),
    (all, limit, base) => {
      const writer = new BatchWriter(limit)
      for (const records of all) {
        for (const each of records) writer.append(each)
        const first = base * 1000
        const found = []
        for (const batch of writer.finish()) {
          writeInt64(batch, BATCH.baseOffset, first + found.length)
          const inside = recordsOf(batch)
          found.push(...inside)
          expect(batch.length).toBeLessThanOrEqual(
            inside.length > 1 ? limit : bodyOf(inside[0]).length + BATCH_OVERHEAD,
          )
          expect(
            [BATCH.length, BATCH.count, BATCH.lastOffsetDelta].map((at) => batch.readInt32BE(at)),
          ).toEqual([batch.length - 12, inside.length, inside.length - 1])
          expect(readInt64(batch, BATCH.maxTimestamp)).toBe(Math.max(...inside.map((each) => each.timestamp)))
        }
        expect(found).toEqual(records.map((each, index) => ({ ...each, offset: first + index })))
      }
    },
  )
  await fc.assert(property, { seed: 2, numRuns: 60 })
})

it('reads a body that was kept apart, and refuses one that is cut short', async () => {
  const property = fc.property(record, (each) => {
    const body = bodyOf(each)
    const read = (end) => new RecordCursor().openBody(body, 0, end, 9, each.timestamp).record()
    expect(read(body.length)).toEqual({ ...each, offset: 9 })
    expect(() => read(body.length - 1)).toThrow(BadRecord)
  })
  await fc.assert(property, { seed: 3 })
})

it("gives every record the broker's time when the batch says so", () => {
  const writer = new BatchWriter()
  for (const timestamp of [5, 7]) writer.append({ key: null, value: null, headers: [], timestamp })
  const [batch] = writer.finish()
  batch.writeInt16BE(0x08, BATCH.attributes)
  writeInt64(batch, BATCH.maxTimestamp, 99)
  expect(recordsOf(batch).map((each) => each.timestamp)).toEqual([99, 99])
})
