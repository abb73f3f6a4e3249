import { addAbortListener } from 'node:events'
import type { Entry, Source } from '../declarations/intake.js'
import type { Job } from '../declarations/job.js'
import type { Services } from '../project/services.js'
import type { Plan } from '../runtime/plan.js'
import { InboxWriter } from './inbox.js'
import { persist } from './persist.js'

/** For a last commit after the order to stop. */
const GRACE_MS = 5000

/** Moves entries from a job's intake to its inbox. It runs beside task 0, and so in one runner at a time. */
export class IntakeRunner {
  /** The source may hold more. */
  busy = false

  constructor(
    private readonly job: Job,
    private readonly services: Services,
  ) {}

  /** Resolves once `stop` has aborted and what was read is committed. Rejects if the job cannot go on. */
  async run(plan: Plan, stop: AbortSignal): Promise<void> {
    this.busy = true
    const late = new AbortController()
    addAbortListener(stop, () => setTimeout(() => late.abort(), GRACE_MS).unref())
    try {
      await persist(this.job.name, 'takes nothing in for now', stop, () => this.pump(plan, stop, late.signal))
    } catch (error) {
      if (!late.signal.aborted) throw error
    } finally {
      this.busy = false
    }
  }

  private async pump(plan: Plan, stop: AbortSignal, late: AbortSignal): Promise<void> {
    // In this order: whatever the source gives from now on, a former owner can no longer commit.
    const inbox = await InboxWriter.open(this.services, this.job, plan)
    const source = this.job.intake!(plan.group)
    try {
      for (let entries; (entries = await next(source, stop));) {
        this.busy = entries.length > 0
        if (!this.busy) continue
        await inbox.commit(entries, late)
        await source.acknowledge()
      }
    } finally {
      this.busy = true
      await Promise.all([source.close(), inbox.close()])
    }
  }
}

/** Undefined when it is time to stop. */
async function next(source: Source, stop: AbortSignal): Promise<readonly Entry[] | undefined> {
  if (stop.aborted && !source.finish) return undefined
  if (stop.aborted) source.finish?.()
  let listener: Disposable | undefined
  const entries = await new Promise<readonly Entry[] | undefined>((resolve, reject) => {
    listener = addAbortListener(stop, () => (source.finish ? source.finish() : resolve(undefined)))
    source.read().then(resolve, reject)
  }).finally(() => listener?.[Symbol.dispose]())
  return stop.aborted && entries?.length === 0 ? undefined : entries
}
