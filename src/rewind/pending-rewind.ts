import { Fatal } from '../base/errors.js'
import type { Rewinds } from '../history/orders.js'
import { readNote } from '../history/records.js'
import { rollBack } from './rollback.js'
import { TaskTail, type Authority, type StoredJob } from './task-tail.js'

/** Those of the tasks that may not have had their part in the last rewind. */
export async function tasksBehind(
  job: StoredJob,
  tasks: readonly number[],
  { timeline }: Rewinds,
): Promise<number[]> {
  if (timeline.length === 0) return []
  const places = tasks.map((partition) => ({ topic: job.shuffleTopic, partition }))
  await job.engine.committedOffsets(job.group, places, { stable: true })
  const notes = await job.engine.committedNotes(job.group, places)
  return tasks.filter((_, at) => readNote(notes[at]!)?.epoch !== timeline.length)
}

/** Carries out a task's part in the last rewind, if that is still to do. Returns whether it was. */
export async function finishRewind(
  job: StoredJob,
  task: number,
  { timeline, last }: Rewinds,
  authority: Authority,
): Promise<boolean> {
  const tail = await TaskTail.open(job, task)
  if (!tail)
    throw new Fatal(
      `${job.controlTopic} records a rewind, but ${job.stateTopic} is empty. To start afresh, delete both.`,
    )
  if (tail.entry.epoch >= timeline.length) return false
  await rollBack(tail, last!, authority)
  return true
}
