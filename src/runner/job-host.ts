import type { Topic } from '../declarations/topic.js'
import type { Membership } from '../ports/engine.js'
import { requireTopics, type Services } from '../project/services.js'
import { FailureLimits } from '../runtime/failure-limits.js'
import type { Plan } from '../runtime/plan.js'
import { noFigures } from '../runtime/tally.js'
import { Throttle } from '../runtime/throttle.js'
import { LocalStates } from '../tenure/local-states.js'
import { Tenure } from '../tenure/tenure.js'
import type { HostStatus } from './host-status.js'
import { IntakeRunner } from './intake-runner.js'
import type { LoadedJob } from './loaded-jobs.js'
import { persist } from './persist.js'
import { standBy } from './standby.js'
import type { Share } from './thread-shares.js'

/** What the main thread gives one worker to do, for one generation. */
export interface Assignment extends Share {
  readonly plan: Plan
  readonly member: Membership
  readonly transactionalId: string
  readonly folder: string
  readonly budget: number
  readonly skipMissing: boolean
  readonly createTopics: boolean
}

/** One job in one worker thread, from one generation to the next. */
export class JobHost {
  private readonly totals = noFigures()
  private readonly limits: FailureLimits
  private readonly intake: IntakeRunner | undefined
  private states: LocalStates | undefined
  private tenure: Tenure | undefined
  private tasks = 0
  private steadySince: number | undefined
  private serving: Promise<unknown> = Promise.resolve()
  private suspended = new AbortController()

  constructor(
    private readonly loaded: LoadedJob,
    private readonly services: Services,
    private readonly working: (partition?: number) => void,
  ) {
    this.limits = new FailureLimits(loaded.job.stopAfter)
    this.intake = loaded.job.intake && new IntakeRunner(loaded.job, services)
  }

  /** Resolves once suspended. Rejects if the job cannot go on. */
  async serve(assignment: Assignment): Promise<void> {
    const { signal } = (this.suspended = new AbortController())
    const states = (this.states ??= new LocalStates(assignment.folder))
    const { engine } = this.services
    const betweenCommits = () => this.tenure?.committing?.catch(() => {})
    this.tenure = this.steadySince = undefined
    this.tasks = assignment.partitions.length
    const work = assignment.standbys.map((partition) =>
      standBy(states, { ...assignment, engine, partition, signal, betweenCommits }),
    )
    if (assignment.partitions.length > 0) work.push(this.keepServing(assignment, states, signal))
    if (this.intake && assignment.partitions.includes(0)) work.push(this.intake.run(assignment.plan, signal))
    this.serving = Promise.allSettled(work)
    await Promise.all(work)
  }

  async suspend(commit: boolean): Promise<void> {
    this.suspended.abort()
    this.tasks = 0
    this.tenure?.end(commit)
    await this.serving
  }

  async release(keep: readonly number[]): Promise<void> {
    if (keep.length === 0) this.tenure = undefined
    await this.states?.release(keep)
  }

  status(): HostStatus {
    const { tenure, tasks, totals: figures } = this
    const open = tenure?.tasks.map(({ task }) => task) ?? []
    const restoring = Math.max(tasks - open.length, 0)
    this.steadySince = restoring > 0 ? undefined : (this.steadySince ?? Date.now())
    return {
      busy: Boolean(tenure?.busy || this.intake?.busy),
      figures,
      waiting: open.reduce((sum, task) => sum + task.waiting, 0),
      tasks,
      restoring,
      steadyMs: tasks === 0 ? Infinity : Date.now() - (this.steadySince ?? Date.now()),
      stateBytes: open.reduce((sum, task) => sum + task.state.cells.bytesUsed, 0),
    }
  }

  private async keepServing(
    assignment: Assignment,
    states: LocalStates,
    suspended: AbortSignal,
  ): Promise<void> {
    const { loaded, limits, totals, working } = this
    const { engine, codecs } = this.services
    const topics = new Map(assignment.plan.topics)
    const adding = new Map<string, Promise<void>>()
    const add = async (topic: Topic): Promise<void> => {
      const found = await requireTopics(this.services, [topic], assignment.createTopics)
      topics.set(topic.name, found.get(topic.name)!)
    }
    // Its tasks all come to a new topic at about the same time.
    const addTopic = (topic: Topic): Promise<void> => {
      const added = adding.get(topic.name) ?? add(topic).finally(() => adding.delete(topic.name))
      adding.set(topic.name, added)
      return added
    }
    // While the tasks open. A failure shows again when they write.
    for (const channel of [...loaded.topology.tables, ...loaded.topology.topics])
      codecs
        .of(channel)
        .prepareToWrite()
        .catch(() => {})
    const { rate } = loaded.job.limits
    const tasks = assignment.partitions.length
    const throttle =
      rate < Infinity ? new Throttle((rate * tasks) / assignment.plan.partitions, tasks) : undefined
    const context = { ...loaded, plan: { ...assignment.plan, topics }, codecs, limits, addTopic, throttle }
    await persist(loaded.job.name, 'goes back to its last commit', suspended, () => {
      this.tenure = new Tenure({ ...assignment, engine, context, states, totals, working })
      // A task that throws has not said that it is done.
      return this.tenure.run().finally(working)
    })
  }
}
