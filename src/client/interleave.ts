import { Pending } from '../base/errors.js'
import type { Engine } from '../ports/engine.js'
import { readRange } from '../ports/read-range.js'
import type { RecordBatch } from '../records/batch.js'
import { RecordCursor } from '../records/record-cursor.js'
import type { Range } from '../ports/scan.js'

/** One partition's next record. */
class Head {
  readonly at = new RecordCursor()
  private batches: RecordBatch[] = []
  private from: number
  private readonly slices

  constructor(
    engine: Engine,
    readonly range: Range,
  ) {
    this.from = range.offset
    this.slices = readRange(engine, range, range.end)
  }

  /** Moves on within what has been fetched. */
  next(): boolean {
    const { at } = this
    for (;;) {
      while (at.next()) {
        if (at.offset < this.from || at.offset >= this.range.end) continue
        this.from = at.offset + 1
        return true
      }
      const batch = this.batches.pop()
      if (!batch) return false
      at.open(batch)
    }
  }

  /** Returns false at the range's end. */
  async fetch(): Promise<boolean> {
    do {
      const slice = await this.slices.next()
      if (slice.done) return false
      this.batches = slice.value.batches.toReversed()
    } while (!this.next())
    return true
  }

  async close(): Promise<void> {
    await this.slices.return(undefined)
  }
}

/**
 * Shows `visit` the committed records of all ranges: each partition in its order, and of their next records the
 * oldest first. So a key that moved to another partition stays in order. A visit that throws `Pending` is repeated.
 */
export async function interleave(
  engine: Engine,
  ranges: readonly Range[],
  visit: (at: RecordCursor, partition: number) => void,
  afterSlice: () => Promise<void>,
): Promise<void> {
  const all = ranges.map((range) => new Head(engine, range))
  try {
    const filled = await Promise.all(all.map((head) => head.fetch()))
    const heads = all.filter((_, index) => filled[index])
    while (heads.length > 0) {
      let first = heads[0]!
      for (const head of heads) if (head.at.timestamp < first.at.timestamp) first = head
      try {
        visit(first.at, first.range.partition)
      } catch (error) {
        if (!(error instanceof Pending)) throw error
        await error.ready
        continue
      }
      if (first.next()) continue
      await afterSlice()
      if (!(await first.fetch())) heads.splice(heads.indexOf(first), 1)
    }
  } finally {
    for (const head of all) void head.close()
  }
}
