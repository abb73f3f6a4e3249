import type { RecordBatch } from './batch.js'
import { ByteReader, NO_BYTES } from './byte-reader.js'
import type { Header, StoredRecord } from './record.js'

/**
 * Walks the records of a batch without allocating. The fields describe the current record, as ranges of
 * `bytes`; a null key or value has a start of -1.
 */
export class RecordCursor {
  bytes = NO_BYTES
  offset = -1
  timestamp = -1
  /** The record's body (key, value and headers) spans `bodyStart` to `bodyEnd`. */
  bodyStart = 0
  bodyEnd = 0
  keyStart = -1
  keyEnd = -1
  valueStart = -1
  valueEnd = -1
  headerCount = 0
  headersStart = 0

  private baseOffset = 0
  private baseTimestamp = 0
  private appendTime: number | undefined = undefined
  private readonly reader = new ByteReader()

  open(batch: RecordBatch): this {
    this.bytes = batch.records
    this.baseOffset = batch.baseOffset
    this.baseTimestamp = batch.baseTimestamp
    this.appendTime = batch.appendTime
    this.bodyEnd = 0
    return this
  }

  /** Moves to the next record. Returns false at the end of the batch. */
  next(): boolean {
    const { bytes, reader } = this
    if (this.bodyEnd >= bytes.length) return false
    const length = reader.open(bytes, this.bodyEnd).varint()
    const start = reader.skip(length)
    // The first byte holds attributes, which no version of Kafka uses.
    reader.open(bytes, start + 1, start + length)
    const sinceBase = reader.varint()
    this.timestamp = this.appendTime ?? this.baseTimestamp + sinceBase
    this.offset = this.baseOffset + reader.varint()
    this.readBody()
    return true
  }

  /** Points at a body that was kept apart from its batch. */
  openBody(bytes: Buffer, start: number, end: number, offset: number, timestamp: number): this {
    this.bytes = bytes
    this.offset = offset
    this.timestamp = timestamp
    this.reader.open(bytes, start, end)
    this.readBody()
    return this
  }

  headers(): Header[] {
    const reader = this.reader.open(this.bytes, this.headersStart, this.bodyEnd)
    const field = (): Buffer | null => {
      const length = reader.varint()
      return length < 0 ? null : this.bytes.subarray(reader.skip(length), reader.position)
    }
    const headers: Header[] = []
    while (headers.length < this.headerCount) headers.push([field()?.toString() ?? '', field()])
    return headers
  }

  /** The current record. Its buffers share the batch's memory. */
  record(): StoredRecord {
    return {
      key: this.keyStart < 0 ? null : this.bytes.subarray(this.keyStart, this.keyEnd),
      value: this.valueStart < 0 ? null : this.bytes.subarray(this.valueStart, this.valueEnd),
      headers: this.headers(),
      timestamp: this.timestamp,
      offset: this.offset,
    }
  }

  private readBody(): void {
    const { reader } = this
    this.bodyStart = reader.position
    this.bodyEnd = reader.end
    const keyLength = reader.varint()
    this.keyStart = keyLength < 0 ? -1 : reader.skip(keyLength)
    this.keyEnd = this.keyStart + Math.max(keyLength, 0)
    const valueLength = reader.varint()
    this.valueStart = valueLength < 0 ? -1 : reader.skip(valueLength)
    this.valueEnd = this.valueStart + Math.max(valueLength, 0)
    this.headerCount = reader.varint()
    this.headersStart = reader.position
  }
}
