/** Where each field of a Kafka record batch (magic 2) starts. Both engines keep records in this form. */
export const BATCH = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
  records: 61,
} as const

const LOG_APPEND_TIME = 0x08

/** A batch as engines hand it over: committed, checked and decompressed. */
export interface RecordBatch {
  readonly baseOffset: number
  readonly baseTimestamp: number
  /** Set when the broker's time replaces that of every record. */
  readonly appendTime: number | undefined
  readonly records: Buffer
}

export function readInt64(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4)
}

export function writeInt64(bytes: Buffer, at: number, value: number): void {
  bytes.writeInt32BE(Math.floor(value / 2 ** 32), at)
  bytes.writeUInt32BE(value >>> 0, at + 4)
}

/** Describes one whole batch. Pass `records` when they had to be decompressed. */
export function openBatch(batch: Buffer, records = batch.subarray(BATCH.records)): RecordBatch {
  const stamped = batch.readInt16BE(BATCH.attributes) & LOG_APPEND_TIME
  return {
    baseOffset: readInt64(batch, BATCH.baseOffset),
    baseTimestamp: readInt64(batch, BATCH.baseTimestamp),
    appendTime: stamped ? readInt64(batch, BATCH.maxTimestamp) : undefined,
    records,
  }
}
