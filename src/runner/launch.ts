import { availableParallelism } from 'node:os'
import type { Engine } from '../ports/engine.js'
import type { JobReport, RunnerOptions } from './runner.js'
import { Threads } from './threads.js'

const MOST_DEFAULT_THREADS = 8
/** Started before it is known how many partitions there are. */
const EAGER_THREADS = 2

export interface LaunchOptions extends RunnerOptions {
  readonly threads?: number
}

/** Runs the project's jobs with these names, or all of them, in this process. */
export async function launch(
  names: readonly string[],
  options: LaunchOptions,
  stop: AbortSignal,
): Promise<JobReport[]> {
  const crash = new AbortController()
  const defaultCount = Math.min(availableParallelism(), MOST_DEFAULT_THREADS)
  const threads = new Threads(names, options.threads ?? defaultCount, (error) => crash.abort(error))
  let engine: Engine | undefined
  try {
    // Threads take a while to start, so they do so while this one imports what it needs.
    threads.warmUp(EAGER_THREADS)
    const { refreshTypes } = await import('../project/types.js')
    refreshTypes()
    const { loadSettings } = await import('../project/settings.js')
    const settings = await loadSettings()
    threads.count = options.threads ?? settings.threads ?? defaultCount
    threads.preload(EAGER_THREADS)
    const [{ openEngine }, { Runner }] = await Promise.all([
      import('../project/engines.js'),
      import('./runner.js'),
    ])
    engine = await openEngine(settings)
    const reports = await new Runner(settings, engine, threads, options).run(
      AbortSignal.any([stop, crash.signal]),
    )
    crash.signal.throwIfAborted()
    return reports
  } catch (error) {
    throw crash.signal.reason ?? error
  } finally {
    await Promise.all([threads.close(), engine?.close()])
  }
}
