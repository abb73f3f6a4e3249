import { setTimeout as sleep } from 'node:timers/promises'
import { Fatal, messageOf, Outage, Pending } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import type { Unit } from '../operators/step.js'
import type { Pace } from './pace.js'
import type { Retries } from './retries.js'
import type { Workspace } from './workspace.js'

const OUTAGE_PAUSE_MS = 1000

/** What follows a failure in a task, once it is undone: a stop, a pause, a search for the culprit, or a retry. */
export class Recovery {
  /** Why the task cannot go on. */
  fatal: { readonly error: unknown } | undefined

  constructor(
    private readonly workspace: Workspace,
    private readonly retries: Retries,
    private readonly pace: Pace,
  ) {}

  /** One of `count` units has failed. Returns the unit to run next in place of the `first` of them, if any. */
  failed(first: Unit, count: number, error: unknown): Unit | undefined {
    if (error instanceof Fatal) throw error
    if (error instanceof Pending) this.pauseUntil(error.ready)
    else if (error instanceof Outage) this.pauseUntil(Promise.reject(error))
    else if (count > 1) this.pace.beCareful(count)
    else return this.retries.failed(first, error)
    return first
  }

  pauseUntil(ready: Promise<unknown>): void {
    const { workspace } = this
    const { context, stopping } = workspace
    workspace.paused = true
    ready
      .catch((error: unknown) => {
        if (!(error instanceof Outage)) throw error
        const { name } = context.job
        warnRarely(`${name} is paused: ${messageOf(error)}`, undefined, name)
        return sleep(OUTAGE_PAUSE_MS, undefined, { signal: stopping.signal })
      })
      .then(
        () => {
          workspace.paused = false
          context.wake()
        },
        (error: unknown) => this.stop(error),
      )
  }

  stop(error: unknown): void {
    this.fatal ??= { error }
    this.workspace.context.wake()
  }
}
