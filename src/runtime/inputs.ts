import { Fifo } from '../base/fifo.js'
import type { Following, Position, Slice } from '../ports/engine.js'
import { RecordCursor } from '../records/record-cursor.js'
import type { Cells } from '../state/cells.js'
import { Scout } from './scout.js'
import { Sightings } from './sightings.js'

/** How long a partition that has records on their way holds up the others. */
const MAX_WAIT_MS = 500
const SLICES_AHEAD = 2

/** One partition that a task reads, with what has been fetched of it. */
export class Input {
  readonly topic: string
  readonly partition: number
  /** At the next record to handle, if `ready`. */
  readonly cursor = new RecordCursor()
  ready = false
  /** Every offset before it has been handled. */
  position: number
  following: Following | undefined = undefined

  private readonly slices = new Fifo<Slice>()
  private readonly sightings = new Sightings()
  private nextBatch = 0
  private readableEnd = Infinity
  private emptySince: number | undefined = undefined

  constructor(
    { topic, partition, offset }: Position,
    /** Its place among the task's inputs. */
    readonly index: number,
    private readonly scout?: Scout,
  ) {
    this.topic = topic
    this.partition = partition
    this.position = offset
  }

  get drained(): boolean {
    return !this.ready && this.position >= this.readableEnd
  }

  get unread(): number {
    return this.readableEnd - this.position
  }

  /** The moment by which all that has been handled was known to be in the log. */
  get loggedAt(): number {
    return this.sightings.momentOf(this.position - 1)
  }

  push(slice: Slice): void {
    this.sightings.note(slice.readableEnd, this.position)
    this.slices.push(slice)
    this.readableEnd = slice.readableEnd
    this.emptySince = undefined
    if (this.slices.size >= SLICES_AHEAD) this.following?.pause()
    if (!this.ready) this.advance()
  }

  /** Moves past the current record. */
  advance(): void {
    const { cursor, slices } = this
    for (let slice; (slice = slices.peek());) {
      while (this.nextBatch > 0 && cursor.next()) {
        this.scout?.step()
        if (cursor.offset < this.position) continue
        this.position = cursor.offset
        this.ready = true
        return
      }
      const batch = slice.batches[this.nextBatch++]
      if (batch) {
        cursor.open(batch)
        this.scout?.open(batch)
        continue
      }
      this.position = Math.max(this.position, slice.nextOffset)
      this.nextBatch = 0
      slices.shift()
      if (slices.size < SLICES_AHEAD) this.following?.resume()
    }
    this.ready = false
  }

  /** Until when the other inputs should wait for this one, which has nothing fetched. */
  waitedForUntil(now: number): number {
    return this.drained ? -Infinity : (this.emptySince ??= now) + MAX_WAIT_MS
  }
}

export interface Reading {
  /** The last is that of the shuffle topic. */
  readonly positions: readonly Position[]
  /** The task's, if its operators have state. */
  readonly cells: Cells | undefined
  /** The topics that do more than give rows to a join. */
  readonly main: ReadonlySet<string>
}

/** A task's inputs, merged by timestamp as far as that needs no long wait, so that a replay parks little. */
export class Inputs {
  readonly all: readonly Input[]
  /** When to look again, if `next` gave nothing because it waits for a partition. */
  retryAt = Infinity
  private readonly topics: readonly Input[]
  private readonly ofRows: readonly Input[]
  readonly shuffle: Input

  constructor({ positions, cells, main }: Reading) {
    this.all = positions.map((position, index) => new Input(position, index, cells && new Scout(cells)))
    this.topics = this.all.slice(0, -1)
    this.ofRows = this.topics.filter(({ topic }) => !main.has(topic))
    this.shuffle = this.all.at(-1)!
  }

  get drained(): boolean {
    return this.all.every((input) => input.drained)
  }

  /**
   * The input whose record comes next, of those that are not `paused`. Forwarded messages go first, as they have
   * waited once already, but not before a row that is next in line, which they may be asking for.
   */
  next(now: number, paused?: (input: Input) => boolean): Input | undefined {
    if (!this.shuffle.ready || paused?.(this.shuffle)) return this.merged(now, paused)
    const first = this.ofRows.some(({ ready }) => ready) ? this.merged(now, paused) : undefined
    return first && this.ofRows.includes(first) ? first : this.shuffle
  }

  private merged(now: number, paused?: (input: Input) => boolean): Input | undefined {
    const topics = paused ? this.topics.filter((input) => !paused(input)) : this.topics
    let first: Input | undefined
    let waitUntil = -Infinity
    for (let at = 0; at < topics.length; at++) {
      const input = topics[at]!
      if (!input.ready) waitUntil = Math.max(waitUntil, input.waitedForUntil(now))
      else if (!first || input.cursor.timestamp < first.cursor.timestamp) first = input
    }
    if (waitUntil <= now) return first
    if (first) this.retryAt = waitUntil
    return undefined
  }

  positions(): Position[] {
    return this.all.map(({ topic, partition, position }) => ({ topic, partition, offset: position }))
  }
}
