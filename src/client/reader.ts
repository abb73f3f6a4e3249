import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { WeirError, whenReady } from '../base/errors.js'
import { identityOf, type TopicInfo } from '../ports/engine.js'
import type { Services } from '../project/services.js'
import { RecordCursor } from '../records/record-cursor.js'
import { homesOf } from './homes.js'
import { interleave } from './interleave.js'
import { rangesOf, scan, type Range } from '../ports/scan.js'
import { keyOf, showRecord, type ShownRecord, type Source } from './shown-record.js'

const ROWS_AT_ONCE = 1000
/** A row's record is in the same commit as the first of its time or later, and few commits are longer than this. */
const NEAR_RECORDS = 150_000
const TOPIC_POLL_MS = 200

/** Reading waits for it, which is how a slow consumer holds the reader back. */
export type Deliver = (records: readonly ShownRecord[]) => Promise<void>

type Visit = (at: RecordCursor, partition: number) => void

/** A key's last record. The body is copied as text, which is compact and lets go of its batch. */
interface Latest {
  readonly body: string
  readonly offset: number
  readonly timestamp: number
}

/** Reads the committed records of one topic, up to where it ended when the reader was opened. */
export class Reader {
  private readonly cursor = new RecordCursor()

  /** On the embedded engine, a topic that nothing has written yet is empty. */
  static async open(services: Services, source: Source): Promise<Reader> {
    const topic = await describe(services, source)
    if (topic || services.embedded)
      return new Reader(services, source, topic ? await rangesOf(services.engine, topic) : [], topic)
    throw noSuchTopic(source.topic)
  }

  private constructor(
    private readonly services: Services,
    private readonly source: Source,
    private readonly ranges: readonly Range[],
    private readonly topic: TopicInfo | undefined,
  ) {}

  /** Every record, a partition at a time. */
  async records(deliver: Deliver): Promise<void> {
    for (const range of this.ranges) await this.stream(range, deliver)
  }

  /** The last record of each key that is not deleted. Holds one partition's rows in memory at a time. */
  async rows(deliver: Deliver): Promise<void> {
    const records: ShownRecord[] = []
    await this.eachRow(
      (at, partition) => void records.push(showRecord(this.services.codecs, this.source, partition, at)),
      () => deliver(records.splice(0)),
    )
  }

  /** The same rows, undecoded. A visit that throws `Pending` is repeated. */
  async eachRow(visit: Visit, afterSome: () => Promise<void>): Promise<void> {
    for (const range of this.ranges) {
      const rows = [...(await this.latest(range)).values()].filter((row) => row !== null)
      for (let at = 0; at < rows.length;) {
        const end = Math.min(at + ROWS_AT_ONCE, rows.length)
        await whenReady(() => {
          for (; at < end; at++) visit(this.open(rows[at]!), range.partition)
        })
        await afterSome()
      }
    }
  }

  /** All partitions together, each from its first record that is stamped `since` or later. */
  async eachByTime(since: number | undefined, visit: Visit, afterSome: () => Promise<void>): Promise<void> {
    const { engine } = this.services
    // To Kafka, a negative time means an end of the log.
    const starts =
      since !== undefined && since > 0 && this.ranges.length > 0
        ? await engine.listOffsets(this.ranges, since)
        : []
    const ranges = this.ranges.map((range, at) => ({ ...range, offset: starts[at] ?? range.offset }))
    await interleave(engine, ranges, visit, afterSome)
  }

  /**
   * A key's row, from the partitions where Weir would put it. With `anywhere`, a key that was never there is
   * looked for in the others, where another producer's hashing or an Avro key may have put it. `copies`
   * gives the files in which the table's job has saved a partition on this machine.
   */
  async row(
    key: string,
    anywhere: boolean,
    copies?: (partition: number) => string[],
  ): Promise<ShownRecord | undefined> {
    if (this.ranges.length === 0) return undefined
    const homes = homesOf(key, this.ranges.length).map((partition) => this.ranges[partition]!)
    for (const range of new Set([...homes, ...(anywhere ? this.ranges : [])])) {
      const [file] = copies?.(range.partition) ?? []
      const quickly = file === undefined ? undefined : await this.guidedBy(file, range, key)
      const row = quickly === undefined ? (await this.latest(range, key)).get(key) : quickly
      if (row === null) return undefined
      if (row)
        return whenReady(() => showRecord(this.services.codecs, this.source, range.partition, this.open(row)))
    }
    return undefined
  }

  /** Everything that is committed after the reader was opened. Ends only by a failure, of `deliver` too. */
  async follow(deliver: Deliver): Promise<void> {
    const stop = new AbortController()
    setMaxListeners(Infinity, stop.signal)
    try {
      await Promise.all((await this.ahead()).map((range) => this.stream(range, deliver, stop.signal)))
    } finally {
      stop.abort()
    }
  }

  private async ahead(): Promise<Range[]> {
    if (this.ranges.length > 0)
      return this.ranges.map((range) => ({ ...range, offset: range.end, end: Infinity }))
    let topic
    while (!(topic = await describe(this.services, this.source))) await sleep(TOPIC_POLL_MS)
    return (await rangesOf(this.services.engine, topic)).map((range) => ({ ...range, end: Infinity }))
  }

  private async stream(range: Range, deliver: Deliver, signal?: AbortSignal): Promise<void> {
    const { engine, codecs } = this.services
    const records: ShownRecord[] = []
    const visit = (at: RecordCursor): void =>
      void records.push(showRecord(codecs, this.source, range.partition, at))
    await scan(engine, range, visit, { signal, afterSlice: () => deliver(records.splice(0)) })
  }

  /** A copy only says where to look, so the row is still the topic's own. Gives undefined if it is no help. */
  private async guidedBy(file: string, range: Range, key: string): Promise<Latest | null | undefined> {
    const { engine } = this.services
    const saved = await (await import('../state/peek.js')).peekRow(file, range.topic, key)
    if (saved?.identity !== identityOf(engine, this.topic!)) return undefined
    if (saved.offset < range.offset || saved.offset > range.end) return undefined
    const since = (await this.latest({ ...range, offset: saved.offset }, key)).get(key)
    if (since !== undefined || !saved.row) return since ?? null

    const { timestamp, value } = saved.row
    const [first = 0] = await engine.listOffsets([range], timestamp)
    const near = { ...range, offset: first, end: Math.min(first + NEAR_RECORDS, saved.offset) }
    const row = (await this.latest(near, key)).get(key)
    const at = row && this.open(row)
    return at?.timestamp === timestamp && value.equals(at.bytes.subarray(at.valueStart, at.valueEnd))
      ? row
      : undefined
  }

  /** By key, with null for one that is deleted. A record whose key cannot be read stands for itself. */
  private async latest(range: Range, only?: string): Promise<Map<string | number, Latest | null>> {
    const { engine, codecs } = this.services
    const rows = new Map<string | number, Latest | null>()
    await scan(engine, range, (at) => {
      const key = keyOf(codecs, at, this.source.channelOf({})) ?? at.offset
      if (only !== undefined && key !== only) return
      const { bytes, offset, timestamp } = at
      rows.set(
        key,
        at.valueStart < 0
          ? null
          : { body: bytes.toString('latin1', at.bodyStart, at.bodyEnd), offset, timestamp },
      )
    })
    return rows
  }

  private open({ body, offset, timestamp }: Latest): RecordCursor {
    return this.cursor.openBody(Buffer.from(body, 'latin1'), 0, body.length, offset, timestamp)
  }
}

export function noSuchTopic(name: string): WeirError {
  return new WeirError(
    `Kafka has no topic "${name}". Check WEIR_BROKERS, or first run the job or the publisher that writes it.`,
  )
}

async function describe({ engine }: Services, { topic }: Source): Promise<TopicInfo | undefined> {
  return (await engine.describeTopics([topic])).get(topic)
}
