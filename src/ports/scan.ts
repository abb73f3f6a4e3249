import { whenReady } from '../base/errors.js'
import { log } from '../base/log.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { placesIn, type Engine, type Position, type TopicInfo } from './engine.js'
import { eachRecord, readRange } from './read-range.js'

const PATIENCE_MS = 2000

export interface Range extends Position {
  /** Infinity to follow. */
  readonly end: number
}

/** What each partition holds now. */
export async function rangesOf(engine: Engine, topic: TopicInfo): Promise<Range[]> {
  const all = placesIn(topic)
  const [starts, ends] = await Promise.all([engine.listOffsets(all, 'start'), engine.listOffsets(all, 'end')])
  return all.map((at, index) => ({ ...at, offset: starts[index]!, end: ends[index]! }))
}

/**
 * Shows `visit` each committed record of a range, and awaits `afterSlice`. A visit that throws `Pending` is
 * repeated. Says on standard error when it has to wait for something before the end.
 */
export async function scan(
  engine: Engine,
  range: Range,
  visit: (at: RecordCursor) => void,
  { signal, afterSlice }: { signal?: AbortSignal; afterSlice?: () => Promise<void> } = {},
): Promise<void> {
  const { topic, partition, end } = range
  let { offset } = range
  let timer: NodeJS.Timeout | undefined
  const expect = (what: string): void => {
    if (offset >= end || end === Infinity) return
    const waiting = `Waiting for ${what}, at offset ${offset} of ${topic} partition ${partition}.`
    timer = setTimeout(() => log.info(waiting), PATIENCE_MS)
  }
  try {
    expect('the broker')
    for await (const slice of readRange(engine, { topic, partition, offset }, end, signal)) {
      clearTimeout(timer)
      await whenReady(() =>
        eachRecord(slice, offset, end, (at) => {
          visit(at)
          offset = at.offset + 1
        }),
      )
      offset = slice.nextOffset
      await afterSlice?.()
      expect(offset < slice.readableEnd ? 'the broker' : 'an open transaction to commit or time out')
    }
  } finally {
    clearTimeout(timer)
  }
}
