import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Outage } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Engine } from '../ports/engine.js'
import type { Settings } from '../project/settings.js'
import type { Plan } from '../runtime/plan.js'
import { JobRunner } from './job-runner.js'
import { JobWard, type JobView } from './job-ward.js'
import type { Discovery, JobSummary } from './loaded-jobs.js'
import { logIncident, Quarantine, type Incident } from './quarantine.js'
import { claimSlots, type Slot } from './slot.js'
import { ThreadGone } from './thread.js'
import type { Threads } from './threads.js'

const IDLE_POLL_MS = 20

export interface RunnerOptions {
  readonly untilIdle?: boolean
  readonly createTopics?: boolean
  readonly skipMissing?: boolean
}

/** All the jobs of one process. One that fails stops alone. */
export class Runner {
  private readonly wards = new Map<string, JobWard>()
  private readonly ending = new AbortController()
  private readonly quarantine = new Quarantine((job) => this.readmit(job))
  /** Whether a thread has crashed, even if its jobs went on. */
  crashed = false

  constructor(
    private readonly settings: Settings,
    private readonly engine: Engine,
    private readonly threads: Threads,
    private readonly options: RunnerOptions,
  ) {
    threads.shares = (job) => !this.quarantine.holds(job) && !this.wards.get(job)?.failed
    threads.lost = (incident, ended) => this.recover(incident, ended)
  }

  /** How each job stands, from memory. */
  views(): JobView[] {
    return [...this.wards.values()].map((ward) =>
      ward.view(this.quarantine.holds(ward.name), this.threads.troubleOf(ward.name)),
    )
  }

  /** Runs until `stop` aborts, no job is left, or (if asked) all are idle. */
  async run({ jobs, faults }: Discovery, stop: AbortSignal): Promise<JobView[]> {
    for (const { name } of [...jobs, ...faults]) this.wards.set(name, new JobWard(name))
    for (const { name, reason } of faults) this.fail(name, reason)
    const slots = await claimSlots(
      this.settings.dataDir,
      jobs.map(({ group }) => group),
    )
    for (const [at, job] of jobs.entries()) {
      const plan = await this.plan(job.name)
      if (plan) this.wards.get(job.name)!.runner = this.runnerOf(plan, job, slots[at]!, at, jobs.length)
    }
    const ending = AbortSignal.any([stop, this.ending.signal])
    if (!ending.aborted) {
      for (const runner of this.running()) runner.start()
      await Promise.race([once(ending, 'abort'), ...(this.options.untilIdle ? [this.idle()] : [])])
    }
    this.ending.abort()
    await Promise.all([...this.wards.values()].map((ward) => ward.stop()))
    return this.views()
  }

  /** Undefined if the job cannot start. An outage is no fault of one job, and ends the run. */
  private async plan(job: string): Promise<Plan | undefined> {
    const { threads, quarantine, options } = this
    while (!this.wards.get(job)!.failed) {
      try {
        const planner = await threads.ready(quarantine.holds(job) ? threads.ownThreadOf(job) : 0, job)
        return await planner.call('plan', job, options.createTopics ?? false)
      } catch (error) {
        if (error instanceof Outage) throw new Outage(`${job} cannot start. ${error.message}`)
        if (!(error instanceof ThreadGone)) this.fail(job, error)
      }
    }
    return undefined
  }

  private runnerOf(
    plan: Plan,
    { name, standby, limits }: JobSummary,
    slot: Slot,
    at: number,
    of: number,
  ): JobRunner {
    const { engine, threads, settings, options } = this
    // Each thread may make at least one call.
    const length = Math.min(threads.count, limits.calls)
    const shared = Array.from({ length }, (_, index) => (index + at) % threads.count)
    return new JobRunner(plan, {
      engine,
      threads,
      threadOrder: () => (this.quarantine.holds(name) ? [threads.ownThreadOf(name)] : shared),
      slot,
      memoryBytes: limits.memoryBytes ?? settings.memoryBytes / of,
      sessionTimeoutMs: settings.sessionTimeoutMs,
      standby,
      skipMissing: options.skipMissing ?? false,
      createTopics: options.createTopics ?? false,
      failed: (error) => this.fail(name, error),
    })
  }

  private running(): JobRunner[] {
    return [...this.wards.values()].flatMap(({ runner, failed }) => (runner && !failed ? [runner] : []))
  }

  private fail(job: string, error: unknown): void {
    const ward = this.wards.get(job)!
    ward.fail(error)
    // `run` awaits the same promise, and reports a rejection.
    ward.stop().then(
      () => this.threads.dismissOwn(job),
      () => {},
    )
    if ([...this.wards.values()].every(({ failed }) => failed)) this.ending.abort()
  }

  /** A stalled job is tried for ever, as liveness tells of it, unless the run is meant to end. */
  private recover(incident: Incident, ended: Promise<unknown>): void {
    const { kind, text, thread, suspects } = incident
    this.crashed ||= kind === 'crash'
    const hopeless = this.quarantine.admit(incident).filter(() => kind === 'crash' || this.options.untilIdle)
    if (suspects.length === 1) this.wards.get(suspects[0]!)!.blame(incident)
    for (const job of hopeless) this.fail(job, `Time after time, it ${text}`)
    if (suspects.some((job) => !this.wards.get(job)!.failed)) logIncident(incident)
    const hit = this.running().filter((runner) => runner.uses(thread) || suspects.includes(runner.plan.job))
    for (const runner of hit) runner.restart(ended)
  }

  private readmit(job: string): void {
    const { runner, failed } = this.wards.get(job)!
    if (failed || this.ending.signal.aborted) return
    log.info(`${job} shares threads with the other jobs again`, job)
    runner?.restart()
  }

  /** One job's output can be another's input, so all must be found quiet twice over, with nothing new between. */
  private async idle(): Promise<void> {
    let quietAt: string | undefined
    while (!this.ending.signal.aborted) {
      const running = this.running()
      const ends = String(await Promise.all(running.map((job) => job.caughtUp())))
      const busy = (await Promise.all(running.map((job) => job.isBusy()))).includes(true)
      if (!busy && ends === quietAt) return
      quietAt = busy ? undefined : ends
      if (busy) await sleep(IDLE_POLL_MS)
    }
  }
}
