import {
  hadFired,
  heldId,
  MUTED,
  parseUnfinished,
  type Destination,
  type Muting,
  type Rewinds,
} from '../history/orders.js'
import { placeOf, positionsIn, recordId, type Offsets } from '../history/records.js'
import { stands } from '../history/timeline.js'
import { causeOfFiring, TIMER } from '../operators/key-timers.js'
import type { Position } from '../ports/engine.js'
import { scan } from '../ports/scan.js'
import type { Services } from '../project/services.js'
import { entriesOf, holdersIn } from '../rewind/held-messages.js'
import { TaskTail } from '../rewind/task-tail.js'
import { readShuffled } from '../runtime/parcel.js'
import { DeadLetters } from './dead-letters.js'
import type { JobHistory } from './job-history.js'

/** How far the job has ever read, which an earlier rewind may know better than its offsets do. */
export function reachedBy(tails: readonly TaskTail[], earlier: Muting | undefined): Offsets {
  const positions = tails.flatMap(({ entry }) => Object.entries(entry.offsets))
  return Object.fromEntries(
    positions.map(([place, offset]) => [place, Math.max(offset, earlier?.reached[place] ?? 0)]),
  )
}

/**
 * The records that a stopped job has read and not finished with (parked, queued, on their way or dead-lettered),
 * and the causes of its timers. Their effects and events may not have been sent, so `--no-resend` spares them.
 * With `undoneBy`, it looks only at the state that is about to be undone: the rest can be found later.
 */
export async function unfinishedIn(
  services: Services,
  job: JobHistory,
  { timeline, muting }: Rewinds,
  earlier: Muting | undefined,
  undoneBy?: readonly Destination[],
): Promise<Set<string>> {
  // After --resend, `earlier` lists only part of what was unfinished, so it cannot say what had been sent.
  const found = new Unfinished(muting)
  const current: Record<string, number> = {}
  for (const task of job.tasks) {
    const tail = (await TaskTail.open(job, task))!
    Object.assign(current, tail.entry.offsets)
    const undo = undoneBy?.[task]!.undo ?? 'everything'
    if (undo !== 'nothing') await tail.read(undo !== 'everything' && 'from' in undo ? undo.from : {}, [])
    found.addStored(tail)
    const shuffle = positionsIn(tail.entry.offsets).find(({ topic }) => topic === job.shuffleTopic)!
    const [end = 0] = await job.engine.listOffsets([shuffle], 'end')
    await scan(job.engine, { ...shuffle, end }, (at) => {
      const { stamp, parcel } = readShuffled(at)
      const source = parcel.envelope.origin
      if (stands(timeline, { ...stamp, source })) found.addMessage(source, source.trail, parcel.entry)
    })
  }
  // Dead letters stay where they are, so they do not count.
  const { rereading } = found
  const letters = await DeadLetters.open(services, job.group)
  await letters?.list({}, [], (some) =>
    Promise.resolve(
      some.forEach(({ source, headers }) =>
        found.addMessage(source, headers['weir-trail'] ?? '', headers['weir-step'] ?? ''),
      ),
    ),
  )
  if (earlier) for (const id of stillOwed(earlier, current, job.shuffleTopic, rereading)) found.ids.add(id)
  return found.ids
}

/** What the last rewind found unfinished, and the job has not come to again. */
function stillOwed(
  { reached, unfinished }: Muting,
  current: Offsets,
  shuffleTopic: string,
  rereading: boolean,
): string[] {
  const unread = (at: Position): boolean => at.offset >= (current[placeOf(at)] ?? Infinity)
  // No timer fires until the job has caught up.
  const behind =
    rereading ||
    positionsIn(reached).some((at) => at.topic !== shuffleTopic && unread({ ...at, offset: at.offset - 1 }))
  return [...unfinished].filter((id) => {
    const found = parseUnfinished(id)
    return found ? unread(found.record) : behind
  })
}

/** While a job rereads, it holds messages that it had finished with before. Those are not owed a second time. */
class Unfinished {
  readonly ids = new Set<string>()
  /** Whether a message has yet to get as far as it once did, and so to set its timers again. */
  rereading = false

  constructor(private readonly earlier: Muting | undefined) {}

  addStored({ state }: TaskTail): void {
    for (const { origins, entry } of holdersIn(state))
      for (const origin of origins) this.addMessage(origin, origin.trail, entry)
    for (const space of state.spaces.filter(({ name }) => name.endsWith('/timers'))) {
      for (const [key, timer] of entriesOf(state, space, TIMER)) {
        const cause = causeOfFiring(key, timer)
        if (!hadFired(this.earlier, cause, timer.setAt)) this.ids.add(cause)
      }
    }
  }

  addMessage(source: Position, trail: string, entry: string): void {
    if (source.offset >= 0) return this.addRecord(source, entry.split('/')[0]!)
    if (source.partition === MUTED) return
    // A message that came of a timer has no record. Its trail starts with the timer's id, which may hold slashes.
    const parts = trail.split('/').slice(1)
    for (let count = 2; count <= parts.length; count++) this.ids.add(parts.slice(0, count).join('/'))
  }

  private addRecord(source: Position, step: string): void {
    const { earlier, ids } = this
    const record = recordId(source)
    const reread = earlier && source.offset < (earlier.reached[placeOf(source)] ?? 0)
    if (reread && !earlier.unfinished.has(record)) return void (this.rereading = true)
    const heldBefore = (reread && earlier.heldBy.get(record)) || [[]]
    this.rereading ||= heldBefore.some((holders) => holders.length > 0 && !holders.includes(step))
    ids.add(record)
    for (const before of heldBefore) ids.add(heldId(record, [...before, step]))
  }
}
