import { WeirError } from '../base/errors.js'
import { formatTime, parseTime } from '../base/time.js'
import type { ControlWriter } from '../history/control.js'
import {
  LAST_REWIND,
  readRewinds,
  readSent,
  SNAPSHOTS,
  TIMELINE,
  UNFINISHED,
  type Rewinds,
} from '../history/orders.js'
import { placeOf, positionsIn } from '../history/records.js'
import type { Services } from '../project/services.js'
import { countDifferences, type Differences } from '../rewind/rollback.js'
import { TaskTail } from '../rewind/task-tail.js'
import { Cuts, type Route } from './cuts.js'
import { openTails, type JobHistory } from './job-history.js'
import { finishLastRewind, markAll } from './snapshots.js'
import { takeOver } from './takeover.js'
import { reachedBy, unfinishedIn } from './unfinished.js'

const IDS_IN_A_PART = 10_000

export interface RewindRequest {
  /** As it was typed. */
  readonly to: string
  readonly target: 'start' | { readonly time: number } | { readonly snapshot: string }
  /** Go to the oldest input that is left, where that is all that stands in the way. */
  readonly skipMissing: boolean
}

export interface RewindPlan {
  /** The time that the job goes back to, or null for its start. */
  readonly time: number | null
  readonly inputs: readonly { topic: string; partition: number; from: number; to: number }[]
  readonly changes: Differences
}

export function targetOf(to: string): RewindRequest['target'] {
  if (to === 'start') return to
  // A snapshot's name starts with a letter.
  if (/^[a-z]/i.test(to)) return { snapshot: to }
  const time = parseTime('--to', to)
  if (time > Date.now()) throw new WeirError(`--to ${to} is ${formatTime(time)}, which is in the future.`)
  return { time }
}

/** Changes nothing. Throws if the target cannot be reached. */
export async function planRewind(job: JobHistory, request: RewindRequest): Promise<RewindPlan> {
  const tails = await openTails(job)
  const { route, time } = await routeTo(job, tails, await readRewinds(job.control), request)
  const changes: Differences = {}
  const inputs = tails.flatMap(({ entry }, task) =>
    positionsIn(route.destinations[task]!.offsets)
      .filter(({ topic }) => topic !== job.shuffleTopic)
      .map(({ offset, ...place }) => ({ ...place, from: entry.offsets[placeOf(place)]!, to: offset })),
  )
  // One at a time, and let go of, as each holds its changed keys in memory.
  for (let tail; (tail = tails.shift());)
    await countDifferences(tail, route.destinations[tail.task]!, changes)
  return { time, inputs, changes }
}

/** The target of a rewind that was begun and has not been carried out in every task. */
export async function interruptedRewind(job: JobHistory): Promise<string | undefined> {
  const { timeline, last } = await readRewinds(job.control)
  if (!last) return undefined
  const tails = await Promise.all(job.tasks.map((task) => TaskTail.open(job, task)))
  return tails.some((tail) => tail && tail.entry.epoch < timeline.length) ? last.to : undefined
}

export function finishInterrupted(job: JobHistory, progress: (tasksDone: number) => void): Promise<boolean> {
  return takeOver(job, ({ producer }, member) => finishLastRewind(job, { producer, member }, progress))
}

/**
 * Stops the job, takes its offsets and state back, and lets it go on. Returns the snapshot that undoes this.
 * `resend` is undefined for a job that has no effects or events.
 */
export function rewind(
  services: Services,
  job: JobHistory,
  request: RewindRequest,
  resend: boolean | undefined,
  progress: (tasksDone: number) => void,
): Promise<string> {
  return takeOver(job, async (writer, member) => {
    const authority = { producer: writer.producer, member }
    await finishLastRewind(job, authority)
    const rewinds = await readRewinds(job.control)
    const { timeline, last } = rewinds
    const tails = await openTails(job)
    const { route } = await routeTo(job, tails, rewinds, request)
    const { destinations } = route
    const earlier = await readSent(job.control, last)
    // With --resend too, as the next rewind may say otherwise before the job has read everything again.
    const reached = resend === undefined ? earlier?.reached : reachedBy(tails, earlier)
    if (resend !== undefined) {
      const ids = await unfinishedIn(services, job, rewinds, earlier, resend ? destinations : undefined)
      await setUnfinished(job, writer, [...ids])
    }

    // One transaction decides it. From then on, whoever owns a task rolls it back before running it.
    const { cut, offsets } = await markAll(tails, writer)
    const snapshot = `before-rewind-${timeline.length + 1}`
    writer.set(SNAPSHOTS, snapshot, { ...cut, beforeRewindTo: request.to })
    writer.set(TIMELINE, '', [...timeline, route.cut])
    writer.set(LAST_REWIND, '', {
      to: request.to,
      mark: cut.mark,
      destinations,
      reached,
      resend: resend ?? true,
    })
    await writer.commit({ member, offsets })
    await finishLastRewind(job, authority, progress)
    return snapshot
  })
}

async function setUnfinished(job: JobHistory, writer: ControlWriter, ids: readonly string[]): Promise<void> {
  for (const part of (await job.control.read(UNFINISHED)).keys()) writer.set(UNFINISHED, part, null)
  for (let at = 0; at < ids.length; at += IDS_IN_A_PART)
    writer.set(UNFINISHED, String(at), ids.slice(at, at + IDS_IN_A_PART))
}

async function routeTo(
  job: JobHistory,
  tails: readonly TaskTail[],
  { timeline }: Rewinds,
  { to, target, skipMissing }: RewindRequest,
): Promise<{ route: Route; time: number | null }> {
  const cuts = await Cuts.open(job, tails, timeline)
  const exact = typeof target === 'object' && 'time' in target && tails.every(({ entry }) => !entry.stateful)
  let route: Route
  if (target === 'start') route = cuts.toStart(skipMissing)
  else if ('time' in target)
    route = exact ? await cuts.toExactly(target.time, skipMissing) : cuts.toTime(target.time)
  else route = cuts.toCut(await snapshotNamed(job, target.snapshot))
  const asked = typeof target === 'object' && 'time' in target ? target.time : Infinity
  if (route.missing.length === 0) return { route, time: route.cut && Math.min(route.cut.mark, asked) }

  const earliest = cuts.earliest()
  const more = route.missing.length > 5 ? [`and ${route.missing.length - 5} more`] : []
  const shown = [...route.missing.slice(0, 5), ...more].map((what) => `\n  ${what}`)
  throw new WeirError(
    `${job.group} cannot go back to ${to}, and nothing was changed:${shown.join('')}\n` +
      (earliest
        ? `The earliest point that it can reach is ${formatTime(earliest.mark)}: --to ${new Date(earliest.mark).toISOString()}. `
        : 'None of its marks can be reached. ') +
      wayOn(cuts, exact && !skipMissing),
  )
}

function wayOn(cuts: Cuts, exact: boolean): string {
  if (cuts.toStart(false).missing.length === 0)
    return 'All its input is still there, so --to start rebuilds everything.'
  return exact
    ? 'To go to the oldest records that are left, add --skip-missing.'
    : 'To delete all its state and rebuild that from the input that is left, use --to start --skip-missing.'
}

async function snapshotNamed(job: JobHistory, name: string): Promise<{ epoch: number; mark: number }> {
  const snapshots = await job.control.read(SNAPSHOTS)
  const snapshot = snapshots.get(name)
  if (snapshot) return { epoch: snapshot.epoch, mark: snapshot.mark }
  const known =
    snapshots.size > 0 ? `Its snapshots are: ${[...snapshots.keys()].join(', ')}.` : 'It has none.'
  throw new WeirError(
    `--to must be start, a time, a duration such as 1d, or a snapshot, and ${job.group} has no snapshot "${name}". ${known}`,
  )
}
