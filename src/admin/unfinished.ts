import type { Muting } from '../history/orders.js'
import { placeOf, positionsIn, recordId, type Offsets } from '../history/records.js'
import { TaskTail } from '../history/task-tail.js'
import { stands, type Timeline } from '../history/timeline.js'
import { TIMER } from '../operators/key-timers.js'
import type { Format } from '../operators/step.js'
import { scan } from '../ports/scan.js'
import type { Services } from '../project/services.js'
import { ENVELOPE } from '../runtime/envelope.js'
import { PARCEL, readShuffled } from '../runtime/parcel.js'
import { RETRY_STORE } from '../runtime/retries.js'
import { OwnStore } from '../state/store.js'
import { DeadLetters } from './dead-letters.js'
import type { JobHistory } from './job-history.js'

/** How far the job has ever read, which an earlier `--no-resend` may know better than its offsets do. */
export function reachedBy(tails: readonly TaskTail[], earlier: Muting | undefined): Offsets {
  const positions = tails.flatMap(({ entry }) => Object.entries(entry.offsets))
  return Object.fromEntries(
    positions.map(([place, offset]) => [place, Math.max(offset, earlier?.reached[place] ?? 0)]),
  )
}

/**
 * The records that a stopped job has read and not finished with (parked, queued, on their way or dead-lettered),
 * and the causes of its timers. Their effects and events may not have been sent, so `--no-resend` spares them.
 */
export async function unfinishedIn(
  services: Services,
  job: JobHistory,
  timeline: Timeline,
  earlier: Muting | undefined,
): Promise<Set<string>> {
  const ids = new Set<string>()
  const current: Record<string, number> = {}
  for (const task of job.tasks) {
    const tail = (await TaskTail.open(job, task))!
    Object.assign(current, tail.entry.offsets)
    await tail.read({}, [])
    collectStored(tail, ids)
    const shuffle = positionsIn(tail.entry.offsets).find(({ topic }) => topic === job.shuffleTopic)!
    const [end = 0] = await job.engine.listOffsets([shuffle], 'end')
    await scan(job.engine, { ...shuffle, end }, (at) => {
      const { stamp, parcel } = readShuffled(at)
      if (stands(timeline, stamp)) ids.add(recordId(parcel.envelope.origin))
    })
  }
  const letters = await DeadLetters.open(services, job.group)
  await letters?.list({}, [], (found) =>
    Promise.resolve(found.forEach(({ source }) => ids.add(recordId(source)))),
  )
  // Those that the last rewind spared, and that have not been read again yet.
  for (const id of earlier?.unfinished ?? []) {
    const [topic = '', partition, offset] = id.split(':')
    if (Number(offset) >= (current[placeOf({ topic, partition: Number(partition) })] ?? Infinity)) ids.add(id)
  }
  return ids
}

function collectStored({ state }: TaskTail, ids: Set<string>): void {
  const each = <Value>(name: string, format: Format<Value>, idOf: (value: Value) => string): void => {
    const store = new OwnStore(state, name, format, Infinity, { now: 0 })
    const keys: string[] = []
    store.scan((key) => keys.push(key))
    for (const key of keys) ids.add(idOf(store.get(key)!))
  }
  for (const { name } of state.spaces) {
    if (name === RETRY_STORE) each(name, PARCEL, ({ envelope }) => recordId(envelope.origin))
    // Every value in these starts with its message.
    else if (/\/(parked|queue)$/.test(name)) each(name, ENVELOPE, ({ origin }) => recordId(origin))
    else if (name.endsWith('/timers')) each(name, TIMER, ({ cause }) => cause)
  }
}
