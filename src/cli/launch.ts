import { availableParallelism } from 'node:os'
import type { Address } from '../monitor/server.js'
import type { Engine } from '../ports/engine.js'
import type { JobView } from '../runner/job-ward.js'
import type { RunnerOptions } from '../runner/runner.js'
import { Threads } from '../runner/threads.js'

const MOST_DEFAULT_THREADS = 8
/** Started before it is known how many partitions there are. */
const EAGER_THREADS = 2

export interface LaunchOptions extends RunnerOptions {
  readonly threads?: number
  /** Where to serve metrics and probes. */
  readonly address?: Address | undefined
}

export interface Outcome {
  readonly jobs: readonly JobView[]
  readonly failed: boolean
}

/** Runs the project's jobs with these names, or all of them, in this process. */
export async function launch(
  names: readonly string[],
  options: LaunchOptions,
  stop: AbortSignal,
): Promise<Outcome> {
  const defaultCount = Math.min(availableParallelism(), MOST_DEFAULT_THREADS)
  const threads = new Threads(names, options.threads ?? defaultCount)
  const over = new AbortController()
  let engine: Engine | undefined
  try {
    // Threads take a while to start, so they do so while this one imports what it needs.
    threads.warmUp(EAGER_THREADS)
    const { Monitor } = await import('../monitor/monitor.js')
    const monitor = new Monitor(over.signal)
    if (options.address) await monitor.listen(options.address)
    const { refreshTypes } = await import('../project/types.js')
    refreshTypes()
    const { loadSettings } = await import('../project/settings.js')
    const settings = await loadSettings()
    threads.count = options.threads ?? settings.threads ?? defaultCount
    threads.preload(EAGER_THREADS)
    const [{ openEngine }, { Runner }] = await Promise.all([
      import('../project/engines.js'),
      import('../runner/runner.js'),
    ])
    engine = await openEngine(settings)
    const found = await threads.discover()
    const runner = new Runner(settings, engine, threads, options)
    monitor.watch({ engine, jobs: found.jobs, region: settings.region, views: () => runner.views() })
    const jobs = await runner.run(found, stop)
    return { jobs, failed: runner.crashed || jobs.some(({ failed }) => failed) }
  } finally {
    over.abort()
    await Promise.all([threads.close(), engine?.close()])
  }
}
