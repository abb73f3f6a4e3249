import { BATCH, writeInt64 } from './batch.js'
import { ByteWriter, varintSize } from './byte-writer.js'
import { writeField, writeText } from './fields.js'
import type { RawRecord } from './record.js'

/** Half of Kafka's default limit. */
const DEFAULT_BATCH_BYTES = 512 * 1024
/** The most that a batch adds to the body of a record that is alone in it. */
export const BATCH_OVERHEAD = BATCH.records + 16
/** Keeps every timestamp delta within 32 bits. */
const MAX_TIME_SPAN = 2 ** 30

const scratch = new ByteWriter()

/** Packs the records for one partition into batches. The engine fills in offsets, producer and CRC. */
export class BatchWriter {
  private readonly out = new ByteWriter(1024)
  private starts: number[] = []
  private start = 0
  private count = 0
  private baseTimestamp = 0
  private maxTimestamp = 0
  private readonly batchBytes: number

  /** A record larger than `maxBatchBytes` gets a batch of its own. */
  constructor(maxBatchBytes = DEFAULT_BATCH_BYTES) {
    this.batchBytes = Math.min(maxBatchBytes, DEFAULT_BATCH_BYTES)
  }

  get size(): number {
    return this.out.length
  }

  append(record: RawRecord): void {
    scratch.length = 0
    writeBody(scratch, record)
    this.begin(record.timestamp, scratch.length).copy(scratch.view, 0, scratch.length)
  }

  /** Starts a record. The caller writes exactly `bodyLength` bytes (key, value, headers) to the result. */
  begin(timestamp: number, bodyLength: number): ByteWriter {
    const { out } = this
    const full = out.length - this.start + bodyLength + 16 > this.batchBytes
    if (this.count === 0 || full || Math.abs(timestamp - this.baseTimestamp) > MAX_TIME_SPAN) {
      this.startBatch(timestamp)
    }
    if (timestamp > this.maxTimestamp) this.maxTimestamp = timestamp
    const sinceBase = (timestamp - this.baseTimestamp) | 0
    out.varint(1 + varintSize(sinceBase) + varintSize(this.count) + bodyLength)
    out.byte(0)
    out.varint(sinceBase)
    out.varint(this.count++)
    return out
  }

  /** Hands over the batches and starts empty. They are valid until the next record is added. */
  finish(): Buffer[] {
    this.endBatch()
    const { out, starts } = this
    const batches = starts.map((start, index) => out.bytes.subarray(start, starts[index + 1] ?? out.length))
    this.starts = []
    out.length = 0
    return batches
  }

  private startBatch(timestamp: number): void {
    this.endBatch()
    this.start = this.out.length
    this.starts.push(this.start)
    this.out.reserve(BATCH.records)
    this.out.length += BATCH.records
    this.baseTimestamp = this.maxTimestamp = timestamp
  }

  private endBatch(): void {
    if (this.count === 0) return
    const batch = this.out.bytes.subarray(this.start, this.out.length)
    batch.fill(0, 0, BATCH.producerId).fill(0xff, BATCH.producerId, BATCH.count)
    batch.writeInt32BE(batch.length - BATCH.leaderEpoch, BATCH.length)
    batch.writeInt32BE(-1, BATCH.leaderEpoch)
    batch[BATCH.magic] = 2
    batch.writeInt32BE(this.count - 1, BATCH.lastOffsetDelta)
    writeInt64(batch, BATCH.baseTimestamp, this.baseTimestamp)
    writeInt64(batch, BATCH.maxTimestamp, this.maxTimestamp)
    batch.writeInt32BE(this.count, BATCH.count)
    this.count = 0
  }
}

export function writeBody(out: ByteWriter, { key, value, headers }: Omit<RawRecord, 'timestamp'>): void {
  writeField(out, key)
  writeField(out, value)
  out.varint(headers.length)
  for (const [name, content] of headers) {
    writeText(out, name)
    writeField(out, content)
  }
}
