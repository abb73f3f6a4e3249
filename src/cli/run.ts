import { log } from '../base/log.js'
import { launch, type LaunchOptions } from '../runner/launch.js'
import type { JobReport } from '../runner/runner.js'

export interface RunOptions extends LaunchOptions {
  readonly json?: boolean
  readonly region?: string
}

const FIGURE_LABELS: Record<string, string> = { deadLettered: 'dead-lettered', waiting: 'still waiting' }

export async function run(names: string[], options: RunOptions): Promise<void> {
  if (options.region !== undefined) process.env.WEIR_REGION = options.region
  const stop = new AbortController()
  let firstSignalAt = 0
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      if (!stop.signal.aborted) {
        firstSignalAt = Date.now()
        log.info('committing and stopping; signal again to quit at once')
        stop.abort()
      } else if (Date.now() - firstSignalAt > 500) {
        // Under npm, one Ctrl-C arrives twice: from the terminal, and passed on.
        process.kill(process.pid, 'SIGKILL')
      }
    })
  }
  for (const report of await launch(names, options, stop.signal)) {
    const { job, figures, waiting, failed } = report
    console.log(options.json ? JSON.stringify({ job, ...figures, waiting, failed }) : summaryOf(report))
    if (failed) process.exitCode = 1
  }
}

function summaryOf({ job, figures, waiting }: JobReport): string {
  const counts = Object.entries({ ...figures, waiting })
    .filter(([figure, count]) => count > 0 || figure === 'read')
    .map(([figure, count]) => `${count.toLocaleString('en')} ${FIGURE_LABELS[figure] ?? figure}`)
  return `${job}: ${counts.join(', ')}`
}
