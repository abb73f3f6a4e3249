import { setTimeout as sleep } from 'node:timers/promises'
import { Outage } from '../base/errors.js'
import type { Control } from '../history/control.js'
import { HALTS, HOLD, HOLD_MS, PAUSE } from '../history/orders.js'

const OUTAGE_PAUSE_MS = 1000

export type Halt = 'paused' | 'held'

/** Says at once whether a job is to stand still, and then whenever that changes, until `signal` aborts. */
export async function watchHalts(
  control: Control,
  changed: (halt: Halt | undefined) => void,
  signal: AbortSignal,
): Promise<void> {
  let known: { halt: Halt | undefined } | undefined
  let lapse: NodeJS.Timeout | undefined
  const consider = (halts: ReadonlyMap<string, { until: number }>): void => {
    // Whatever the two clocks say, a hold that is not renewed ends.
    const heldFor = Math.min((halts.get(HOLD)?.until ?? 0) - Date.now(), HOLD_MS)
    const halt = halts.has(PAUSE) ? 'paused' : heldFor > 0 ? 'held' : undefined
    clearTimeout(lapse)
    if (halt === 'held') lapse = setTimeout(consider, heldFor, new Map())
    if (!known || known.halt !== halt) changed(halt)
    known = { halt }
  }
  try {
    for (;;) {
      await control.watch(HALTS, consider, signal).catch((error: unknown) => {
        if (!(error instanceof Outage)) throw error
      })
      await sleep(OUTAGE_PAUSE_MS, undefined, { signal })
    }
  } finally {
    clearTimeout(lapse)
  }
}
