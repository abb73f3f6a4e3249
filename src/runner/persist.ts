import { setTimeout as sleep } from 'node:timers/promises'
import { backoffMs } from '../base/calls.js'
import { messageOf, Outage } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import { Fenced, TimestampRefused } from '../ports/engine.js'
import { DiskDamaged } from '../state/disk.js'

const FIRST_PAUSE_MS = 100
const LONGEST_PAUSE_MS = 2000
/** A job stamps its records by the clock, so a refused time passes when that is set right. */
const PASSING = [Fenced, Outage, TimestampRefused, DiskDamaged]

/** Runs `attempt` again and again, through outages and lost transactions, until `signal` aborts. */
export async function persist(
  job: string,
  warning: string,
  signal: AbortSignal,
  attempt: () => Promise<void>,
): Promise<void> {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      await attempt()
    } catch (error) {
      if (!PASSING.some((kind) => error instanceof kind)) throw error
      // If the generation is over, the main thread hears of it with its next heartbeat.
      warnRarely(`${job} ${warning}: ${messageOf(error)}`, undefined, job)
      const pause = Math.min(backoffMs(FIRST_PAUSE_MS, failures), LONGEST_PAUSE_MS)
      await sleep(pause, undefined, { signal }).catch(() => {})
    }
  }
}
