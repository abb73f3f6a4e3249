import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Engine } from '../ports/engine.js'
import type { Settings } from '../project/settings.js'
import type { HostStatus } from './job-host.js'
import { JobRunner } from './job-runner.js'
import { claimSlots } from './slot.js'
import type { Threads } from './threads.js'

const IDLE_POLL_MS = 20

export interface RunnerOptions {
  readonly untilIdle?: boolean
  readonly createTopics?: boolean
  readonly skipMissing?: boolean
}

export interface JobReport extends Omit<HostStatus, 'busy'> {
  readonly job: string
  readonly failed: boolean
}

/** All the jobs of one process. One that fails stops alone. */
export class Runner {
  private readonly jobs: JobRunner[] = []
  private readonly failed = new Set<JobRunner>()
  private readonly stops = new Map<JobRunner, Promise<HostStatus>>()
  private readonly ending = new AbortController()

  constructor(
    private readonly settings: Settings,
    private readonly engine: Engine,
    private readonly threads: Threads,
    private readonly options: RunnerOptions,
  ) {}

  /** Runs until `stop` aborts, no job is left, or (if asked) all are idle. */
  async run(stop: AbortSignal): Promise<JobReport[]> {
    await this.plan()
    const ending = AbortSignal.any([stop, this.ending.signal])
    if (!ending.aborted) {
      for (const job of this.jobs) job.start()
      this.threads.watch(await this.threads.jobs(), () => this.jobs.forEach((job) => job.restart()))
      await Promise.race([once(ending, 'abort'), ...(this.options.untilIdle ? [this.idle()] : [])])
    }
    return Promise.all(
      this.jobs.map(async (job) => {
        const { figures, waiting } = await this.stop(job)
        return { job: job.plan.job, figures, waiting, failed: this.failed.has(job) }
      }),
    )
  }

  private async plan(): Promise<void> {
    const { engine, threads, settings, options } = this
    const summaries = await threads.jobs()
    const slots = await claimSlots(
      settings.dataDir,
      summaries.map(({ group }) => group),
    )
    const planner = await threads.ready(0)
    for (const [at, { name, standby }] of summaries.entries()) {
      const plan = await planner.call('plan', name, options.createTopics ?? false).catch((error: unknown) => {
        throw error instanceof WeirError ? new WeirError(`${name} cannot start. ${error.message}`) : error
      })
      const job: JobRunner = new JobRunner(plan, {
        engine,
        threads,
        threadOrder: Array.from({ length: threads.count }, (_, index) => (index + at) % threads.count),
        slot: slots[at]!,
        memoryBytes: settings.memoryBytes / summaries.length,
        sessionTimeoutMs: settings.sessionTimeoutMs,
        standby,
        skipMissing: options.skipMissing ?? false,
        createTopics: options.createTopics ?? false,
        failed: (error) => this.fail(job, error),
      })
      this.jobs.push(job)
    }
  }

  private fail(job: JobRunner, error: unknown): void {
    if (this.failed.has(job)) return
    const unexpected = error instanceof Error && !(error instanceof WeirError)
    log.error(`${job.plan.job} has stopped. ${unexpected ? error.stack : messageOf(error)}`)
    this.failed.add(job)
    // `run` awaits the same promise, and reports a rejection.
    this.stop(job).catch(() => {})
  }

  private stop(job: JobRunner): Promise<HostStatus> {
    if (!this.stops.has(job)) this.stops.set(job, job.stop())
    if (this.stops.size === this.jobs.length) this.ending.abort()
    return this.stops.get(job)!
  }

  /** One job's output can be another's input, so all must be found quiet twice over, with nothing new between. */
  private async idle(): Promise<void> {
    let quietAt: string | undefined
    while (!this.ending.signal.aborted) {
      const running = this.jobs.filter((job) => !this.stops.has(job))
      const ends = String(await Promise.all(running.map((job) => job.caughtUp())))
      const statuses = await Promise.all(running.map((job) => job.status()))
      const busy = statuses.some((status) => status.busy)
      if (!busy && ends === quietAt) return
      quietAt = busy ? undefined : ends
      if (busy) await sleep(IDLE_POLL_MS)
    }
  }
}
