import { BadRecord } from '../base/errors.js'
import { Batches } from '../ports/batches.js'
import type { TopicInfo } from '../ports/engine.js'
import { BATCH_OVERHEAD, writeBody } from '../records/batch-writer.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { Header, RawRecord } from '../records/record.js'

// Each record's body follows these. As objects they would live long enough to burden the garbage collector.
const TOPIC = 0
const PARTITION = 4
const TIMESTAMP = 8
const LENGTH = 16
const BODY = 20

/** The records that a task has written since its last commit. The latest can still be taken back. */
export class Outbox {
  private readonly records = new ByteWriter()
  private readonly topics: TopicInfo[] = []
  private headers: readonly Header[] | undefined = undefined

  get bytes(): number {
    return this.records.length
  }

  add(topic: TopicInfo, partition: number, record: RawRecord): void {
    const { records, topics } = this
    const start = records.length
    records.reserve(BODY)
    records.length += BODY
    writeBody(records, this.headers ? { ...record, headers: [...record.headers, ...this.headers] } : record)
    const length = records.length - start - BODY
    if (length + BATCH_OVERHEAD > topic.maxBatchBytes) {
      records.length = start
      throw new BadRecord(
        `a record of ${length + BATCH_OVERHEAD} bytes is too large for ${topic.name}, which takes ${topic.maxBatchBytes}. ` +
          "Raise the topic's max.message.bytes",
      )
    }
    const known = topics.indexOf(topic)
    const { view } = records
    view.setInt32(start + TOPIC, known < 0 ? topics.push(topic) - 1 : known, true)
    view.setInt32(start + PARTITION, partition, true)
    view.setFloat64(start + TIMESTAMP, record.timestamp, true)
    view.setInt32(start + LENGTH, length, true)
  }

  /** The records that `write` adds get these headers too. */
  withHeaders(headers: readonly Header[], write: () => void): void {
    this.headers = headers
    try {
      write()
    } finally {
      this.headers = undefined
    }
  }

  /** Goes back to when it had this many `bytes`. */
  truncate(bytes: number): void {
    this.records.length = bytes
  }

  moveTo(batches: Batches): void {
    const { records, topics } = this
    const { view } = records
    for (let at = 0; at < records.length;) {
      const length = view.getInt32(at + LENGTH, true)
      batches
        .to(topics[view.getInt32(at + TOPIC, true)]!, view.getInt32(at + PARTITION, true))
        .begin(view.getFloat64(at + TIMESTAMP, true), length)
        .copy(view, at + BODY, (at += BODY + length))
    }
    records.length = 0
  }
}
