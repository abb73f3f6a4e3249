import { BadRecord } from '../base/errors.js'
import { Batches } from '../ports/batches.js'
import type { TopicInfo } from '../ports/engine.js'
import { BATCH_OVERHEAD, writeBody } from '../records/batch-writer.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { Header, RawRecord } from '../records/record.js'

interface Addressed {
  readonly topic: TopicInfo
  readonly partition: number
  readonly timestamp: number
  /** Where the record's body ends. */
  readonly end: number
}

/** The records that a task has written since its last commit. The latest can still be taken back. */
export class Outbox {
  private readonly bodies = new ByteWriter()
  private records: Addressed[] = []
  private headers: readonly Header[] | undefined = undefined

  get count(): number {
    return this.records.length
  }

  get bytes(): number {
    return this.bodies.length
  }

  add(topic: TopicInfo, partition: number, record: RawRecord): void {
    const { bodies } = this
    const start = bodies.length
    writeBody(bodies, this.headers ? { ...record, headers: [...record.headers, ...this.headers] } : record)
    const size = bodies.length - start + BATCH_OVERHEAD
    if (size > topic.maxBatchBytes) {
      bodies.length = start
      throw new BadRecord(
        `a record of ${size} bytes is too large for ${topic.name}, which takes ${topic.maxBatchBytes}. ` +
          "Raise the topic's max.message.bytes",
      )
    }
    this.records.push({ topic, partition, timestamp: record.timestamp, end: bodies.length })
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

  /** Keeps only the first `count` records. */
  truncate(count: number): void {
    this.records.length = count
    this.bodies.length = this.records.at(-1)?.end ?? 0
  }

  moveTo(batches: Batches): void {
    let start = 0
    for (const { topic, partition, timestamp, end } of this.records) {
      batches
        .to(topic, partition)
        .begin(timestamp, end - start)
        .copy(this.bodies.view, start, end)
      start = end
    }
    this.records = []
    this.bodies.length = 0
  }
}
