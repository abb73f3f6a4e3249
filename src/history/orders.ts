// What commands have decided about a job's running and its past, on its control topic.
import type { Position } from '../ports/engine.js'
import type { Control, Section } from './control.js'
import { recordId, type Mark, type Offsets, type Standing } from './records.js'
import type { Stamp, Timeline } from './timeline.js'

/** Where one task goes. */
export interface Destination extends Standing {
  /** Which changes to its state are undone: those since a mark, all, none, or the holding of what it rereads. */
  readonly undo:
    Pick<Mark, 'epoch' | 'mark' | 'from'> | 'everything' | 'nothing' | { readonly rereadFrom: Offsets }
}

/** A rewind that has been decided. Each task's owner, a command or a runner, carries out its part. */
export interface Rewind {
  /** As it was typed. */
  readonly to: string
  /** The number of the marks that close the old epoch and open the new. */
  readonly mark: number
  readonly destinations: readonly Destination[]
  /** How far the job had ever read, if it has effects or events. */
  readonly reached: Offsets | undefined
  readonly resend: boolean
}

export interface Snapshot extends Stamp {
  /** Set on one that a rewind left, to its target. */
  readonly beforeRewindTo?: string
}

/** Runners stay out of the group while one of these has a time in the future. */
export const HALTS: Section<{ readonly until: number }> = { prefix: 'halt:', format: 1 }
export const PAUSE = 'pause'
/** A command's own halt, which it renews for as long as it lives. */
export const HOLD = 'hold'
/** If the command dies, runners go on after this long. */
export const HOLD_MS = 10_000

/** Each has one entry, named ''. */
export const TIMELINE: Section<Timeline> = { prefix: 'timeline:', format: 1 }
export const LAST_REWIND: Section<Rewind> = { prefix: 'rewind:', format: 1 }
/** The ids of what had been read and not finished at the last rewind, in numbered parts. */
export const UNFINISHED: Section<readonly string[]> = { prefix: 'unfinished:', format: 1 }
export const SNAPSHOTS: Section<Snapshot> = { prefix: 'snapshot:', format: 1 }

/** After `--no-resend`: what had its effects and events before the rewind, and is not to have them again. */
export interface Muting {
  readonly at: number
  readonly reached: Offsets
  readonly unfinished: ReadonlySet<string>
  /** For unfinished records, where it is known: the operators that held each of its messages, at each rewind. */
  readonly heldBy: ReadonlyMap<string, readonly (readonly string[])[]>
}

/** In place of a partition, for a muted message that no record caused. */
export const MUTED = -2

/** In `UNFINISHED`, beside a record's own id. No topic's or operator's name has an @ or an &. */
export function heldId(record: string, holders: readonly string[]): string {
  return `${record}@${[...new Set(holders)].join('&')}`
}

/** The record of a `recordId` or a `heldId`, and any holders. Undefined for the id of a timer's cause. */
export function parseUnfinished(id: string): { record: Position; holders: string[] | undefined } | undefined {
  const [, topic, partition, offset, holders] = /^([^/@]+):(\d+):(\d+)(?:@(.*))?$/.exec(id) ?? []
  if (!topic) return undefined
  return {
    record: { topic, partition: Number(partition), offset: Number(offset) },
    holders: holders?.split('&'),
  }
}

/** A record has had its effects and events, except in and after the operators that held it. */
export function isOwed(
  { unfinished, heldBy }: Muting,
  record: string,
  step: string,
  feeders: ReadonlyMap<string, ReadonlySet<string>>,
): boolean {
  // One that the job no longer has could have been anywhere.
  const leadsHere = (holder: string): boolean => !feeders.has(holder) || feeders.get(step)!.has(holder)
  return unfinished.has(record) && (heldBy.get(record)?.some((holders) => holders.every(leadsHere)) ?? true)
}

/** For a timer, by the id of what set it, and when. */
export function hadFired(muting: Muting | undefined, cause: string, setAt: number): boolean {
  return muting !== undefined && setAt < muting.at && !muting.unfinished.has(cause)
}

export interface Rewinds {
  readonly timeline: Timeline
  readonly last?: Rewind | undefined
  readonly muting?: Muting | undefined
}

const NO_REWINDS: Rewinds = { timeline: [] }

export async function readTimeline(control: Control): Promise<Timeline> {
  return (await control.read(TIMELINE)).get('') ?? []
}

export async function readRewinds(control: Control): Promise<Rewinds> {
  const timeline = await readTimeline(control)
  if (timeline.length === 0) return NO_REWINDS
  const last = (await control.read(LAST_REWIND)).get('')!
  return { timeline, last, muting: last.resend ? undefined : await readSent(control, last) }
}

/** What had been sent at a rewind, whether or not that muted it. */
export async function readSent(control: Control, rewind: Rewind | undefined): Promise<Muting | undefined> {
  if (!rewind?.reached) return undefined
  const unfinished = new Set([...(await control.read(UNFINISHED)).values()].flat())
  const heldBy = new Map<string, string[][]>()
  for (const id of unfinished) {
    const found = parseUnfinished(id)
    if (!found?.holders) continue
    const record = recordId(found.record)
    heldBy.set(record, [...(heldBy.get(record) ?? []), found.holders])
  }
  return { at: rewind.mark, reached: rewind.reached, unfinished, heldBy }
}
