import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'

/**
 * The first Ctrl-C aborts the signal, so that the work can stop where it knows what it has done. A second one ends
 * the process at once, with `lastWords`.
 */
export async function interruptible<T>(
  work: (signal: AbortSignal) => Promise<T>,
  lastWords: () => string,
): Promise<T> {
  const interruption = new AbortController()
  const interrupt = (): void => {
    if (!interruption.signal.aborted) return interruption.abort(new WeirError('Interrupted.'))
    log.error(`Interrupted. ${lastWords()}`)
    process.exit(1)
  }
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt)
  try {
    return await work(interruption.signal)
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt)
  }
}
