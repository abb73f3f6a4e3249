import { setTimeout as sleep } from 'node:timers/promises'
import { backoffMs } from '../base/calls.js'
import { Outage } from '../base/errors.js'
import { Fenced } from '../ports/engine.js'

const LONGEST_PAUSE_MS = 1000

/** Whether waiting, or a new producer, may mend it. */
export function isPassing(error: unknown): boolean {
  return error instanceof Outage || error instanceof Fenced
}

/** Repeats `attempt` through outages until `deadline`, a `performance.now()`. Its signal aborts then. */
export async function patiently<T>(
  deadline: number,
  attempt: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController()
  const timer = setTimeout(
    () => late.abort(),
    Math.min(Math.max(deadline - performance.now(), 0), 2 ** 31 - 1),
  )
  try {
    for (let failures = 1; ; failures++) {
      try {
        return await attempt(late.signal)
      } catch (error) {
        if (error instanceof Error && error.name === 'AbortError') throw timedOut()
        if (!isPassing(error)) throw error
        await sleep(Math.min(backoffMs(10, failures), LONGEST_PAUSE_MS))
        if (late.signal.aborted) throw new Outage((error as Error).message, { cause: error })
      }
    }
  } finally {
    clearTimeout(timer)
  }
}

export function timedOut(): Outage {
  return new Outage(
    "The client's timeout has passed: the broker is slow or down, or a transaction is still open.",
  )
}
