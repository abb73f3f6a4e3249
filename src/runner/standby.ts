import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf, Outage } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import { CannotSave, DiskDamaged } from '../state/disk.js'
import type { LocalStates } from '../tenure/local-states.js'
import { restore, type RestoreOptions } from '../tenure/restore.js'

const FOLLOW_EVERY_MS = 500
const AFTER_DISK_TROUBLE_MS = 5000

/** Keeps a copy of a task's state close behind its owner, until `signal` aborts. Its failure stops no job. */
export async function standBy(states: LocalStates, options: RestoreOptions): Promise<void> {
  const { plan, partition, budget, signal } = options
  let state = states.take(partition)
  while (!signal.aborted) {
    try {
      if (state.lost) state = states.take(partition)
      state = await restore(state, options)
      if (state.saveIsDue(Date.now())) {
        await options.betweenCommits?.()
        state.save(budget)
      }
    } catch (error) {
      if (signal.aborted) break
      warnRarely(
        `${plan.job}: the standby copy of partition ${partition} is behind. ${messageOf(error)}`,
        undefined,
        plan.job,
      )
      if (error instanceof CannotSave || error instanceof DiskDamaged) {
        // Back to what the disk has, or memory would grow with every try.
        state = states.take(partition)
        await sleep(AFTER_DISK_TROUBLE_MS, undefined, { signal }).catch(() => {})
      } else if (!(error instanceof Outage)) return
    }
    await sleep(FOLLOW_EVERY_MS, undefined, { signal }).catch(() => {})
  }
  states.putBack(partition, state)
}
