import { warnRarely } from '../base/log.js'
import type { Table } from '../declarations/topic.js'
import { OffsetOutOfRange, type TopicInfo } from '../ports/engine.js'
import type { Services } from '../project/services.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { isJobRow } from './owners.js'
import { inRounds } from './rounds.js'
import { scan, type Range } from '../ports/scan.js'
import { keyOf } from './shown-record.js'

/** A map's entry and two strings' headers. */
const ROW_OVERHEAD = 112
/** The rest of the memory is for partitions that are too large to keep whole. */
const WHOLE_SHARE = 7 / 8

/** A value's bytes as Latin-1 text, which is compact. Null if it was deleted, and undefined if it was never seen. */
export type Stored = string | null | undefined

/** Shared by all tables of a client. */
export interface Memory {
  readonly limit: number
  used: number
}

interface Ask {
  readonly key: string
  readonly services: Services
  readonly topic: TopicInfo
  readonly range: Range
  readonly signal: AbortSignal
}

/** The rows of one partition, brought up to date when one is asked for. If they do not fit, only those asked for. */
export class PartitionRows {
  /** Whether a job wrote the rows, and so put each where its key belongs. */
  fromJob = false
  private readonly rows = new Map<string, Stored>()
  private whole = true
  private start = -1
  private offset = -1
  private currentAt = 0
  private readonly round = inRounds((asks: Ask[]) => this.answer(asks))

  constructor(
    private readonly table: Table,
    private readonly memory: Memory,
  ) {}

  async find(ask: Ask): Promise<Stored> {
    return (await this.round(ask)).get(ask.key)
  }

  release(): void {
    for (const key of this.rows.keys()) this.remove(key)
  }

  private async answer(asks: readonly Ask[]): Promise<Map<string, Stored>> {
    // The latest has seen the furthest, and has the most time left.
    const { services, topic, range, signal } = asks.at(-1)!
    const keys = new Set(asks.map(({ key }) => key))
    const startedAt = Date.now()
    const unknown = this.whole ? [] : [...keys].filter((key) => !this.rows.has(key))
    const mayMissDeletes = this.offset < range.end && startedAt - this.currentAt > topic.deleteRetentionMs
    const trimmed = this.offset < range.offset || (topic.expires && this.start !== range.offset)
    if (unknown.length > 0 || mayMissDeletes || trimmed) this.restart(range, unknown, startedAt)

    const end = asks.reduce((furthest, ask) => Math.max(furthest, ask.range.end), 0)
    const take = (at: RecordCursor): void => {
      const key = keyOf(services.codecs, at, this.table)
      this.offset = at.offset + 1
      this.fromJob ||= isJobRow(at)
      if (key === undefined || !(this.whole || this.rows.has(key))) return
      this.put(key, at.valueStart < 0 ? null : at.bytes.toString('latin1', at.valueStart, at.valueEnd))
      if (this.whole && this.memory.used > this.memory.limit * WHOLE_SHARE) this.narrow(topic, keys)
    }
    await scan(services.engine, { ...range, offset: this.offset, end }, take, { signal }).catch(
      (error: unknown) => {
        if (error instanceof OffsetOutOfRange) this.offset = -1
        throw error
      },
    )
    if (this.offset <= end) this.currentAt = startedAt
    this.offset = Math.max(this.offset, end)

    const answers = new Map([...keys].map((key) => [key, this.rows.get(key)]))
    for (const key of this.whole ? [] : this.rows.keys()) {
      if (this.memory.used <= this.memory.limit) break
      this.remove(key)
    }
    return answers
  }

  private restart({ offset }: Range, added: readonly string[], now: number): void {
    if (this.whole) this.release()
    for (const key of [...this.rows.keys(), ...added]) this.put(key, undefined)
    this.start = this.offset = offset
    this.currentAt = now
  }

  private narrow({ name }: TopicInfo, keys: ReadonlySet<string>): void {
    warnRarely(
      `The table ${name} does not fit in the client's memory, so the first get of a key rereads its partition. ` +
        'Raise the memory option of createClient.',
    )
    const kept = [...keys].map((key) => [key, this.rows.get(key)] as const)
    this.release()
    for (const [key, value] of kept) this.put(key, value)
    this.whole = false
  }

  private put(key: string, value: Stored): void {
    const before = this.rows.get(key)
    if (before === undefined && !this.rows.has(key)) this.memory.used += sizeOf(key)
    this.memory.used += (value?.length ?? 0) - (before?.length ?? 0)
    this.rows.set(key, value)
  }

  private remove(key: string): void {
    this.memory.used -= sizeOf(key) + (this.rows.get(key)?.length ?? 0)
    this.rows.delete(key)
  }
}

function sizeOf(key: string): number {
  return ROW_OVERHEAD + 2 * key.length
}
