import { WeirError } from '../base/errors.js'
import type { Channel } from '../declarations/topic.js'
import type { Engine } from '../ports/engine.js'
import { eachRecord, readRange } from '../ports/read-range.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { NO_VERSION, readLabel } from '../records/row-label.js'
import type { Range } from '../ports/scan.js'

/** A job keeps its table's rows as its state, and would never learn of one that came from outside. */
export function ownedTable(table: Channel, owner: string): WeirError {
  return new WeirError(
    `Only ${owner} may write the table ${table.name}. Publish an event to one of its inputs instead.`,
  )
}

export function isJobRow(at: RecordCursor): boolean {
  return readLabel(at) !== NO_VERSION
}

/** Throws if a job in `jobs/` writes the table, or if its first rows were written by one. */
export async function refuseOwnedTable(
  engine: Engine,
  table: Channel,
  ranges: readonly Range[],
  signal: AbortSignal,
): Promise<void> {
  const [{ loadJobs }, { outputsOf }] = await Promise.all([
    import('../project/jobs.js'),
    import('../runtime/topology.js'),
  ])
  // A job that does not load is no concern of a service's.
  for (const { job } of await loadJobs(() => {})) {
    if (outputsOf(job).tables.some(({ name }) => name === table.name))
      throw ownedTable(table, `the job ${job.name}`)
  }
  for (const range of ranges) {
    let rows = 0
    for await (const slice of readRange(engine, range, range.end, signal)) {
      eachRecord(slice, range.offset, range.end, (at) => {
        if (isJobRow(at)) throw ownedTable(table, 'the job that wrote its rows')
        rows++
      })
      if (rows > 0) return
      if (slice.nextOffset >= slice.readableEnd) break
    }
  }
}
