import type { JobOutline } from '../../declarations/job.js'
import { ledgerStore, placeOf, type LedgerEntry } from '../../history/records.js'
import type { TopicInfo } from '../../ports/engine.js'
import { rangesOf, type Range } from '../../ports/scan.js'
import { changeApplier } from '../../state/changelog.js'
import { State } from '../../state/state.js'
import { glance, type Poll } from './glance.js'

/** How many offsets back to look for a ledger entry. One is written with every commit. */
const LOOK_BACK = [2 ** 6, 2 ** 12, 2 ** 18]

/** Kafka forgets the offsets of a group that has been empty for a week. The tasks' ledgers still have them. */
export class Ledgers {
  private readonly known = new Map<number, { version: string; entry: LedgerEntry | undefined }>()

  /** The entries of those tasks that have one. */
  async of(poll: Poll, stateTopic: TopicInfo, tasks: readonly number[]): Promise<Map<number, LedgerEntry>> {
    const entries = new Map<number, LedgerEntry>()
    const ranges = tasks.length > 0 ? await rangesOf(poll.engine, stateTopic) : []
    const look = async (task: number): Promise<void> => {
      const version = `${stateTopic.id}/${ranges[task]!.end}`
      if (this.known.get(task)?.version !== version)
        this.known.set(task, { version, entry: await lastEntry(poll, ranges[task]!) })
      const { entry } = this.known.get(task)!
      if (entry) entries.set(task, entry)
    }
    await Promise.all(tasks.map(look))
    return entries
  }
}

async function lastEntry(poll: Poll, range: Range): Promise<LedgerEntry | undefined> {
  for (const back of range.end > range.offset ? LOOK_BACK : []) {
    const state = new State()
    const offset = Math.max(range.offset, range.end - back)
    await glance(poll, { ...range, offset }, changeApplier(state, undefined))
    const entry = ledgerStore(state, { now: 0 }).get(String(range.partition))
    if (entry || offset === range.offset) return entry
  }
  return undefined
}

/** Where a task would begin in a partition for which the group has no offset. */
export async function placeWithoutOffset(
  { engine, now }: Poll,
  { start, from }: JobOutline,
  topic: TopicInfo,
  range: Range,
  { entry, hasRead }: { entry: LedgerEntry | undefined; hasRead: boolean },
): Promise<number> {
  const recorded = entry?.topics[topic.name] === topic.id ? entry.offsets[placeOf(range)] : undefined
  if (recorded !== undefined) return recorded
  const isEvents = Object.values(from).some(({ name, kind }) => name === topic.name && kind === 'topic')
  if (start === 'oldest' || !isEvents || hasRead || entry?.topics[topic.name]) return range.offset
  return start === 'new' ? range.end : (await engine.listOffsets([range], now - start.backMs))[0]!
}
