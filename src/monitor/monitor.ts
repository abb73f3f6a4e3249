import { setTimeout as sleep } from 'node:timers/promises'
import type { JobStatus, StatusReader } from '../admin/status/index.js'
import { messageOf, Outage } from '../base/errors.js'
import { log, warnRarely } from '../base/log.js'
import type { Engine } from '../ports/engine.js'
import type { JobView } from '../runner/job-ward.js'
import type { JobSummary } from '../runner/loaded-jobs.js'
import { AlarmLog } from './alarm-log.js'
import type { Address } from './server.js'

const LOOK_EVERY_MS = 15_000
/** A job that is starting has no topics or members yet, and is soon worth another look. */
const STARTING_LOOK_MS = 1000

export interface Watched {
  readonly engine: Engine
  readonly jobs: readonly JobSummary[]
  readonly region: string | undefined
  views(): JobView[]
}

/** Knows how this process's jobs stand, so that a scrape or a probe asks nothing of a thread or the cluster. */
export class Monitor {
  /** Of each whole job, from the last look at the cluster that succeeded. */
  statuses: readonly JobStatus[] = []
  watched: Watched | undefined
  private listening = false

  constructor(private readonly over: AbortSignal) {}

  async listen(address: Address): Promise<void> {
    await (await import('./server.js')).serve(this, address, this.over)
    this.listening = true
  }

  views(): JobView[] {
    return this.watched?.views() ?? []
  }

  watch(watched: Watched): void {
    this.watched = watched
    this.keepLooking(watched).catch((error: unknown) => {
      if (!this.over.aborted) log.warn(`Alarms are no longer checked: ${messageOf(error)}`)
    })
  }

  /** With nobody to scrape it, the first look waits, so a short run pays nothing. */
  private async keepLooking({ engine, jobs, region }: Watched): Promise<void> {
    const alarms = new AlarmLog()
    let reader: StatusReader | undefined
    for (let looks = 0; ; looks++) {
      const unsettled = looks === 0 || this.statuses.some(({ state }) => state !== 'running')
      const soon = this.listening && unsettled && looks < LOOK_EVERY_MS / STARTING_LOOK_MS
      await sleep(soon ? STARTING_LOOK_MS : LOOK_EVERY_MS, undefined, { signal: this.over })
      reader ??= new (await import('../admin/status/index.js')).StatusReader(engine, jobs, { region })
      try {
        this.statuses = await reader.read()
        for (const status of this.statuses) alarms.consider(status)
      } catch (error) {
        if (!(error instanceof Outage || this.over.aborted))
          warnRarely(`Alarms cannot be checked for now: ${messageOf(error)}`)
      }
    }
  }
}
