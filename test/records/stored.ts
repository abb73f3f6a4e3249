import { crc32c } from '@node-rs/crc32'
import { BatchWriter } from '../../src/records/batch-writer.js'
import { BATCH, writeInt64 } from '../../src/records/batch.js'

/** A batch as a broker stores it. A record may be just its value's text, and `body` may replace them all. */
export function stored(
  offset,
  records,
  { attributes = 0, producerId = -1n, span = records.length, body } = {},
) {
  const writer = new BatchWriter()
  for (const record of records.length > 0 ? records : ['']) {
    const parts = typeof record === 'string' ? { value: Buffer.from(record) } : record
    writer.append({ key: null, headers: [], timestamp: 0, ...parts })
  }
  const [plain] = writer.finish()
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
