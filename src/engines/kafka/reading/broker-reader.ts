import { check } from '../error-codes.js'
import type { Pool } from '../network/pool.js'
import { fetch, type Fetched, type FetchFrom } from '../requests/fetch.js'
import { type Address, formatAddress } from '../settings.js'

/** A long poll grows while nothing comes, so that an idle job seldom wakes. */
const LONG_WAIT_MS = { least: 500, most: 4000 }
const SHORT_WAIT_MS = 10
/** Between the starts of two long polls. A fetch for every few records would cost more than the time it gains. */
const LEAST_GAP_MS = 4

export interface Reader {
  /** What it wants next. The same object until that changes; undefined while it is paused. */
  readonly wanted: FetchFrom | undefined
  /** `new` until its first answer, then by whether that reached the end. */
  readonly progress: 'new' | 'behind' | 'tailing'
  /** Returns false if there was data, but no room for it. */
  receive(from: FetchFrom, answer: Fetched): boolean
  fail(from: FetchFrom, error: Error): void
}

type Asked = Map<Reader, FetchFrom>

interface Lane {
  readonly pool: Pool
  /** What each reader has asked for in the fetch that is in flight. */
  asked?: Asked
}

/**
 * Fetches for all partitions that one broker leads, on two connections. Those at their end share a long poll.
 * A parked poll cannot be changed, so the others use a quick lane, which never waits long.
 */
export class BrokerReader {
  /** Those served longest ago come first, which gives each a turn at the place where a large batch fits. */
  private readonly readers = new Set<Reader>()
  private readonly long: Lane
  private readonly quick: Lane
  private scheduled = false
  private longWaitMs = LONG_WAIT_MS.least

  constructor(
    private readonly address: Address,
    pool: Pool,
  ) {
    this.long = { pool: pool.branch() }
    this.quick = { pool: pool.branch() }
  }

  add(reader: Reader): void {
    this.readers.add(reader)
    this.wake()
  }

  remove(reader: Reader): void {
    this.readers.delete(reader)
  }

  /** Deferred, so that readers that wake together share a fetch. */
  wake(): void {
    if (this.scheduled) return
    this.scheduled = true
    queueMicrotask(() => {
      this.scheduled = false
      this.dispatch()
    })
  }

  private dispatch(): void {
    const { long, quick } = this
    // This takes over readers that are waiting in the quick lane too. Whichever answer is second is ignored.
    this.start(long, (reader) => reader.progress === 'tailing')
    this.start(quick, (reader) => long.asked?.get(reader) !== reader.wanted)
  }

  private start(lane: Lane, suits: (reader: Reader) => boolean): void {
    if (lane.asked || lane.pool.closed) return
    const asked: Asked = new Map()
    const partitions = new Map<string, FetchFrom>()
    let waitMs = lane === this.long ? this.longWaitMs : SHORT_WAIT_MS
    for (const reader of this.readers) {
      const from = reader.wanted
      if (!from || !suits(reader)) continue
      // A fetch names a partition once, so a second reader of it comes along only from the same place.
      const other = partitions.get(placeOf(from))
      if (other && (other.offset !== from.offset || other.leaderEpoch !== from.leaderEpoch)) continue
      partitions.set(placeOf(from), from)
      asked.set(reader, from)
      if (reader.progress === 'new') waitMs = 0
    }
    if (asked.size === 0) return
    lane.asked = asked
    void this.run(lane, asked, [...partitions.values()], waitMs)
  }

  private async run(lane: Lane, asked: Asked, partitions: FetchFrom[], waitMs: number): Promise<void> {
    const startedAt = performance.now()
    const answers = await this.ask(lane, partitions, waitMs).catch((error: Error) => {
      for (const [reader, from] of asked) reader.fail(from, error)
      return []
    })
    const byPlace = new Map(answers.map((answer) => [placeOf(answer), answer]))
    for (const [reader, from] of asked) {
      // A reply that a quota held back has no partitions.
      const answer = byPlace.get(placeOf(from))
      if (answer && reader.receive(from, answer) && this.readers.delete(reader)) this.readers.add(reader)
    }
    const empty = answers.every(({ records }) => records.length === 0)
    // A broker does not wait when an offset lies beyond an open transaction, and this must not spin.
    const gapMs = empty ? Math.min(waitMs, SHORT_WAIT_MS) : lane === this.long ? LEAST_GAP_MS : 0
    const early = startedAt + gapMs - performance.now()
    if (early > 1) await lane.pool.pause(early).catch(() => {})
    const quiet = empty && lane === this.long
    this.longWaitMs = quiet ? Math.min(this.longWaitMs * 2, LONG_WAIT_MS.most) : LONG_WAIT_MS.least
    lane.asked = undefined
    // At once, so that the broker is at work while the listeners' promises are.
    this.dispatch()
  }

  private async ask({ pool }: Lane, wanted: FetchFrom[], waitMs: number): Promise<Fetched[]> {
    const { code, partitions } = await pool.send(this.address, fetch(wanted, waitMs))
    check(code, `read from the broker at ${formatAddress(this.address)}`)
    return partitions
  }
}

function placeOf({ topicId, partition }: FetchFrom | Fetched): string {
  return `${topicId}/${partition}`
}
