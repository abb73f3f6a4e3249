import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { noStatus, type HostStatus } from './host-status.js'
import type { JobRunner } from './job-runner.js'
import type { Incident } from './quarantine.js'

/** A job that was stuck has got past the place once it has run this long, as a replay soon comes to it again. */
const PROOF_MS = 5000

export const PHASES = ['starting', 'restoring', 'running', 'paused', 'stuck', 'failed', 'stopping'] as const
export type Phase = (typeof PHASES)[number]

/** One job in this process, as probes, metrics and the last report see it. */
export interface JobView extends HostStatus {
  readonly job: string
  readonly phase: Phase
  /** Where it is stuck. */
  readonly trouble: string | undefined
  /** Whether it has stopped for good, or has crashed a thread. */
  readonly failed: boolean
  readonly isolated: boolean
  readonly incidents: Readonly<Record<Incident['kind'], number>>
}

/** What has become of one job in this process. It has no runner until it is planned, and may never get one. */
export class JobWard {
  runner: JobRunner | undefined
  failed = false
  private readonly incidents = { stall: 0, crash: 0 }
  private stall: string | undefined
  private stopped: Promise<void> | undefined

  constructor(readonly name: string) {}

  blame({ kind, text }: Incident): void {
    this.incidents[kind]++
    if (kind === 'stall') this.stall = text
  }

  fail(error: unknown): void {
    if (this.failed) return
    this.failed = true
    const unexpected = error instanceof Error && !(error instanceof WeirError)
    const what = this.runner ? 'has stopped' : 'cannot start'
    log.error(`${this.name} ${what}. ${unexpected ? error.stack : messageOf(error)}`, this.name)
  }

  stop(): Promise<void> {
    return (this.stopped ??= this.runner?.stop() ?? Promise.resolve())
  }

  view(isolated: boolean, threadTrouble: string | undefined): JobView {
    const { name: job, runner, incidents } = this
    const status = runner?.status() ?? noStatus()
    const paused = runner?.halt !== undefined
    if (paused || (runner?.serving && (status.tasks === 0 || status.steadyMs > PROOF_MS)))
      this.stall = undefined
    const trouble = this.failed ? undefined : (this.stall ?? threadTrouble)
    const phases: [Phase, unknown][] = [
      ['failed', this.failed],
      ['stopping', this.stopped],
      ['stuck', trouble],
      ['paused', paused],
      ['starting', !runner?.serving],
      ['restoring', status.restoring > 0],
    ]
    const phase = phases.find(([, holds]) => holds)?.[0] ?? 'running'
    const failed = this.failed || incidents.crash > 0
    return { ...status, job, phase, trouble, failed, isolated, incidents }
  }
}
