import { Fifo } from '../../base/fifo.js'
import { MOST_BYTES, MOST_ENTRIES, type Entry } from '../../declarations/intake.js'

/** What a source that pushes has delivered, until it is read. */
export class Arrivals<E extends Entry> {
  /** Of the entries that wait. */
  bytes = 0
  private readonly waiting = new Fifo<E>()
  private failure: Error | undefined
  private ended = false
  private wake = (): void => {}

  get size(): number {
    return this.waiting.size
  }

  push(entry: E): void {
    if (this.ended) return
    this.waiting.push(entry)
    this.bytes += entry.data.length
    this.wake()
  }

  /** Takes no more. What waits can still be read, and after that `failure` is thrown. */
  end(failure?: Error): void {
    if (!this.ended) this.failure = failure
    this.ended = true
    this.wake()
  }

  /** Gives none if none have come within `waitMs`. */
  async take(waitMs: number): Promise<E[]> {
    const { waiting } = this
    if (waiting.size === 0 && !this.ended) {
      let timer: NodeJS.Timeout | undefined
      await new Promise<void>((resolve) => (timer = setTimeout((this.wake = resolve), waitMs)))
      clearTimeout(timer)
      // Others may have come in the same packet, or while this thread was too busy to look.
      await new Promise(setImmediate)
    }
    if (waiting.size === 0 && this.failure) throw this.failure
    const entries: E[] = []
    const floor = this.bytes - MOST_BYTES
    while (waiting.size > 0 && entries.length < MOST_ENTRIES && this.bytes > floor) {
      const entry = waiting.shift()!
      entries.push(entry)
      this.bytes -= entry.data.length
    }
    return entries
  }
}
