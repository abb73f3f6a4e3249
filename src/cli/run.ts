import { isatty } from 'node:tty'
import { WeirError } from '../base/errors.js'
import { log, logAsJson } from '../base/log.js'
import { badOption } from '../base/options.js'
import { variable } from '../base/variables.js'
import type { JobView } from '../runner/job-ward.js'
import { launch, type LaunchOptions } from './launch.js'

export interface RunOptions extends Omit<LaunchOptions, 'address'> {
  readonly port?: string
  readonly host?: string
  readonly json?: boolean
  readonly region?: string
}

const FIGURE_LABELS: Record<string, string> = { deadLettered: 'dead-lettered', waiting: 'still waiting' }

export async function run(names: string[], options: RunOptions): Promise<void> {
  chooseLogFormat()
  const address = addressOf(options)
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
  const outcome = await launch(names, { ...options, address }, stop.signal)
  for (const report of outcome.jobs) {
    const { job, figures, waiting, failed } = report
    console.log(options.json ? JSON.stringify({ job, ...figures, waiting, failed }) : summaryOf(report))
  }
  if (outcome.failed) process.exitCode = 1
}

function chooseLogFormat(): void {
  const format = variable('WEIR_LOG')?.toLowerCase() ?? (isatty(2) ? 'text' : 'json')
  if (format === 'json') logAsJson()
  else if (format !== 'text') throw badOption('WEIR_LOG', 'text or json', format)
}

function addressOf(options: RunOptions): LaunchOptions['address'] {
  const { port = variable('WEIR_PORT'), host = variable('WEIR_HOST') } = options
  // Kubernetes sets WEIR_PORT to such an address beside any service that is named weir.
  if (port === undefined || (options.port === undefined && /^(tcp|udp):\/\//.test(port))) {
    if (options.host !== undefined)
      throw new WeirError('--host needs a port. Add --port 9464, or set WEIR_PORT.')
    return undefined
  }
  if (!/^\d+$/.test(port) || Number(port) > 65535)
    throw badOption('--port (or WEIR_PORT)', 'a number from 0 to 65535', port)
  return { host: host?.replace(/^\[(.*)\]$/, '$1') || '127.0.0.1', port: Number(port) }
}

function summaryOf({ job, figures, waiting }: JobView): string {
  const counts = Object.entries({ ...figures, waiting })
    .filter(([figure, count]) => count > 0 || figure === 'read')
    .map(([figure, count]) => `${count.toLocaleString('en')} ${FIGURE_LABELS[figure] ?? figure}`)
  return `${job}: ${counts.join(', ')}`
}
