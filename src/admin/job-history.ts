import { WeirError } from '../base/errors.js'
import { jobTopics } from '../declarations/job-topics.js'
import { Control } from '../history/control.js'
import { readMark, type Mark } from '../history/records.js'
import type { Engine } from '../ports/engine.js'
import { rangesOf, scan } from '../ports/scan.js'
import { TaskTail, type StoredJob } from '../rewind/task-tail.js'

/** A job that has run, as a command sees it. */
export interface JobHistory extends StoredJob {
  readonly control: Control
  readonly tasks: readonly number[]
}

export async function openHistory(engine: Engine, group: string): Promise<JobHistory> {
  const own = jobTopics(group)
  const state = (await engine.describeTopics([own.stateTopic])).get(own.stateTopic)
  if (!state) throw new WeirError(`${group} has not run here yet. Check WEIR_BROKERS, or first run it once.`)
  return {
    ...own,
    engine,
    group,
    control: await Control.open(engine, group),
    tasks: [...Array(state.partitions).keys()],
  }
}

export function openTails(job: JobHistory): Promise<TaskTail[]> {
  return Promise.all(
    job.tasks.map(async (task) => {
      const tail = await TaskTail.open(job, task)
      if (tail) return tail
      throw new WeirError(`${job.group} has not yet started in partition ${task}. Run it, and try again.`)
    }),
  )
}

/** All the marks that are left, each task's in the order in which it took them. */
export async function readMarks({ engine, marksTopic }: JobHistory): Promise<Mark[]> {
  const marks: Mark[] = []
  const [range] = await rangesOf(engine, (await engine.describeTopics([marksTopic])).get(marksTopic)!)
  await scan(engine, range!, (at) => marks.push(readMark(at.record())))
  return marks
}
