import { WeirError } from '../base/errors.js'
import type { ControlWriter } from '../history/control.js'
import { readRewinds, SNAPSHOTS, type Snapshot } from '../history/orders.js'
import type { Stamp } from '../history/timeline.js'
import type { NotedPosition } from '../ports/engine.js'
import { finishRewind, tasksBehind } from '../rewind/pending-rewind.js'
import type { Authority, TaskTail } from '../rewind/task-tail.js'
import { Cuts } from './cuts.js'
import { openTails, type JobHistory } from './job-history.js'
import { takeOver } from './takeover.js'

export interface ListedSnapshot extends Snapshot {
  readonly name: string
  /** What is gone that it needs. */
  readonly missing: readonly string[]
}

/** Marks every task of a job that is standing still. Commit `writer` with the offsets that this returns. */
export async function markAll(
  tails: readonly TaskTail[],
  writer: ControlWriter,
): Promise<{ cut: Stamp; offsets: NotedPosition[] }> {
  const mark = Math.max(Date.now(), ...tails.map(({ entry }) => entry.mark + 1))
  const offsets = await Promise.all(tails.map((tail) => tail.mark(writer.batches, { ...tail.entry, mark })))
  return { cut: { epoch: tails[0]!.entry.epoch, mark }, offsets: offsets.flat() }
}

/** Carries out what is left of the last rewind. Returns whether anything was. */
export async function finishLastRewind(
  job: JobHistory,
  authority: Authority,
  progress?: (done: number) => void,
): Promise<boolean> {
  const rewinds = await readRewinds(job.control)
  const behind = await tasksBehind(job, job.tasks, rewinds)
  let finished = false
  for (const [at, task] of behind.entries()) {
    finished = (await finishRewind(job, task, rewinds, authority)) || finished
    progress?.(job.tasks.length - behind.length + at + 1)
  }
  return finished
}

export async function takeSnapshot(job: JobHistory, name: string): Promise<Snapshot> {
  const refuseTaken = async (): Promise<void> => {
    if (!(await job.control.read(SNAPSHOTS)).has(name)) return
    throw new WeirError(
      `${job.group} has a snapshot "${name}" already. Choose another name, or delete it first.`,
    )
  }
  await refuseTaken()
  return takeOver(job, async (writer, member) => {
    await refuseTaken()
    await finishLastRewind(job, { producer: writer.producer, member })
    const { cut, offsets } = await markAll(await openTails(job), writer)
    await refuseMoved(job, offsets)
    writer.set(SNAPSHOTS, name, cut)
    await writer.commit({ member, offsets })
    return cut
  })
}

/** A snapshot commits the offsets that the job knows of, which would quietly take such a move back. */
async function refuseMoved({ engine, group }: JobHistory, known: readonly NotedPosition[]): Promise<void> {
  const committed = await engine.committedOffsets(group, known)
  if (known.every(({ offset }, at) => (committed[at] ?? offset) === offset)) return
  throw new WeirError(
    `The offsets of the group ${group} were moved since the job last ran, so no snapshot was taken. First run the job, or rewind it.`,
  )
}

export async function listSnapshots(job: JobHistory): Promise<ListedSnapshot[]> {
  const [snapshots, { timeline }] = await Promise.all([job.control.read(SNAPSHOTS), readRewinds(job.control)])
  const cuts = snapshots.size > 0 ? await Cuts.open(job, await openTails(job), timeline) : undefined
  const listed = [...snapshots].map(([name, snapshot]) => ({
    name,
    ...snapshot,
    missing: cuts!.toCut(snapshot).missing,
  }))
  return listed.sort((a, b) => a.mark - b.mark)
}

export function deleteSnapshot(job: JobHistory, name: string): Promise<void> {
  return job.control.exclusively(async (writer) => {
    if (!(await job.control.read(SNAPSHOTS)).has(name))
      throw new WeirError(`${job.group} has no snapshot "${name}".`)
    writer.set(SNAPSHOTS, name, null)
    await writer.commit()
  }, 'snapshots')
}
