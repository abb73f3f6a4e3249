import type { Codecs } from '../codecs/codec.js'
import type { Job } from '../declarations/job.js'
import type { Topic } from '../declarations/topic.js'
import type { Rewinds } from '../history/orders.js'
import type { FailureLimits } from './failure-limits.js'
import type { Plan } from './plan.js'
import type { Throttle } from './throttle.js'
import type { Topology } from './topology.js'

/** What the tasks of one job in one thread share. */
export interface JobContext {
  readonly job: Job
  readonly injected: Readonly<Record<string, unknown>>
  readonly plan: Plan
  readonly codecs: Codecs
  readonly limits: FailureLimits
  /** Unset where a job has no past to rewind, as in tests. */
  readonly rewinds?: Rewinds
  /** Unknown in the dry run that finds it out. */
  readonly topology?: { readonly feeders: ReadonlyMap<string, ReadonlySet<string>> }
  /** What operators share between these tasks, by name, and the tasks' part of all that the job has. */
  readonly shared: Map<string, unknown>
  readonly share: number
  /** Adds a topic that an operator is first seen to publish to now to the plan. */
  addTopic(topic: Topic): Promise<void>
  clock(): number
  /** Everything that the job's inputs held at this time has been handled. */
  horizon(): number
  /** A task that had nothing to do may have now. */
  wake(): void
}

export interface TaskContext extends JobContext {
  readonly topology: Topology
  /** Set if the job's rate is limited. */
  readonly throttle?: Throttle | undefined
}
