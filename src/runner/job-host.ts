import { setTimeout as sleep } from 'node:timers/promises'
import { backoffMs } from '../base/calls.js'
import { Outage } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import type { Topic } from '../declarations/topic.js'
import { Fenced, type Membership } from '../ports/engine.js'
import { requireTopics, type Services } from '../project/services.js'
import { FailureLimits } from '../runtime/failure-limits.js'
import { LocalStates } from '../runtime/local-states.js'
import type { Plan } from '../runtime/plan.js'
import { noFigures, type Figures } from '../runtime/tally.js'
import { Tenure } from '../runtime/tenure.js'
import type { LoadedJob } from './loaded-jobs.js'

const FIRST_PAUSE_MS = 100
const LONGEST_PAUSE_MS = 2000

/** What the main thread gives one worker to do, for one generation. */
export interface Assignment {
  readonly plan: Plan
  readonly member: Membership
  readonly partitions: readonly number[]
  readonly transactionalId: string
  readonly folder: string
  readonly budget: number
  readonly skipMissing: boolean
  readonly createTopics: boolean
}

export interface HostStatus {
  readonly busy: boolean
  /** Of all that this thread has committed. */
  readonly figures: Figures
  /** Messages that operators hold. */
  readonly waiting: number
}

/** One job in one worker thread, from one generation to the next. */
export class JobHost {
  private readonly totals = noFigures()
  private readonly limits: FailureLimits
  private states: LocalStates | undefined
  private tenure: Tenure | undefined
  private serving: Promise<unknown> = Promise.resolve()
  private suspended = new AbortController()

  constructor(
    private readonly loaded: LoadedJob,
    private readonly services: Services,
    private readonly working: (partition?: number) => void,
  ) {
    this.limits = new FailureLimits(loaded.job.stopAfter)
  }

  /** Resolves once suspended. Rejects if the job cannot go on. */
  serve(assignment: Assignment): Promise<void> {
    this.suspended = new AbortController()
    const serving = this.keepServing(assignment, this.suspended.signal)
    this.serving = serving.catch(() => {})
    return serving
  }

  async suspend(commit: boolean): Promise<void> {
    this.suspended.abort()
    this.tenure?.end(commit)
    await this.serving
  }

  async release(keep: readonly number[]): Promise<void> {
    if (keep.length === 0) this.tenure = undefined
    await this.states?.release(keep)
  }

  status(): HostStatus {
    const waiting = this.tenure?.tasks.reduce((sum, { task }) => sum + task.waiting, 0) ?? 0
    return { busy: this.tenure?.busy ?? false, figures: this.totals, waiting }
  }

  private async keepServing(assignment: Assignment, suspended: AbortSignal): Promise<void> {
    const { loaded, limits, totals, working } = this
    const { engine, codecs } = this.services
    const states = (this.states ??= new LocalStates(assignment.folder))
    const topics = new Map(assignment.plan.topics)
    const addTopic = async (topic: Topic): Promise<void> => {
      const found = await requireTopics(this.services, [topic], assignment.createTopics)
      topics.set(topic.name, found.get(topic.name)!)
    }
    const context = { ...loaded, plan: { ...assignment.plan, topics }, codecs, limits, addTopic }
    for (let failures = 1; !suspended.aborted; failures++) {
      this.tenure = new Tenure({ ...assignment, engine, context, states, totals, working })
      try {
        await this.tenure.run()
      } catch (error) {
        if (!(error instanceof Fenced || error instanceof Outage)) throw error
        // If the generation is over, the main thread hears of it with its next heartbeat.
        warnRarely(`${loaded.job.name} goes back to its last commit: ${error.message}`)
        const pause = Math.min(backoffMs(FIRST_PAUSE_MS, failures), LONGEST_PAUSE_MS)
        await sleep(pause, undefined, { signal: suspended }).catch(() => {})
      }
    }
  }
}
