import { channel } from 'node:diagnostics_channel'
import { EventEmitter, on } from 'node:events'
import { RecordCursor } from '../records/record-cursor.js'
import type { Engine, Position, Slice } from './engine.js'

export interface Reached extends Position {
  readonly end: number
}

/** Carries a `Reached` after each slice that is read, for commands that show their progress. */
export const reading = channel('weir:reading')

/**
 * The slices of a partition from an offset until `end` (which may be Infinity), with the next one fetched
 * while the caller works. Waits for transactions that are open before `end`.
 */
export async function* readRange(
  engine: Engine,
  from: Position,
  end: number,
  signal?: AbortSignal,
): AsyncGenerator<Slice> {
  if (from.offset >= end) return
  const arrivals = new EventEmitter()
  const slices = on(arrivals, 'slice', { signal }) as AsyncIterable<[Slice]>
  let waiting = 0
  const following = engine.follow(from, {
    slice(slice) {
      if (slice.nextOffset >= end) following.stop()
      else if (++waiting > 1) following.pause()
      arrivals.emit('slice', slice)
    },
    error(error) {
      if (!signal?.aborted) arrivals.emit('error', error)
    },
  })
  try {
    for await (const [slice] of slices) {
      yield slice
      reading.publish({ ...from, offset: slice.nextOffset, end } satisfies Reached)
      if (slice.nextOffset >= end) return
      if (--waiting <= 1) following.resume()
    }
  } finally {
    following.stop()
  }
}

/** Shows `visit` each record of a slice whose offset is `from` or later, and before `end`. */
export function eachRecord(slice: Slice, from: number, end: number, visit: (at: RecordCursor) => void): void {
  const cursor = new RecordCursor()
  for (const batch of slice.batches) {
    cursor.open(batch)
    while (cursor.next() && cursor.offset < end) if (cursor.offset >= from) visit(cursor)
  }
}
