import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import type { JobView } from '../runner/job-ward.js'
import { metricsOf } from './metrics.js'
import type { Monitor } from './monitor.js'

export interface Address {
  readonly host: string
  readonly port: number
}

interface Answer {
  readonly status: number
  readonly body: string
  readonly type?: string
}

/** Serves metrics and probes until `over` aborts. */
export async function serve(monitor: Monitor, { host, port }: Address, over: AbortSignal): Promise<void> {
  const metrics = metricsOf(monitor)
  const answer = async (path: string): Promise<Answer> => {
    if (path === '/metrics') return { status: 200, body: await metrics.metrics(), type: metrics.contentType }
    const jobs = monitor.views()
    if (path === '/livez' || path === '/healthz') return verdict(isLive(jobs), jobs)
    if (path === '/readyz') return verdict(isReady(jobs), jobs)
    return { status: 404, body: 'Try /metrics, /livez or /readyz.\n' }
  }
  const server = createServer(({ url = '' }, response) => {
    void answer(url.replace(/\/?(\?.*)?$/s, ''))
      .catch((error: unknown): Answer => ({ status: 500, body: `${messageOf(error)}\n` }))
      .then(({ status, body, type = 'text/plain; charset=utf-8' }) =>
        response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store' }).end(body),
      )
  })
  await once(server.listen({ host, port, signal: over }), 'listening').catch((error: unknown) => {
    throw new WeirError(
      `Cannot serve metrics on ${host}, port ${port}: ${messageOf(error)}. Give a port that is free with --port ` +
        "or WEIR_PORT, and one of this machine's addresses with --host or WEIR_HOST.",
    )
  })
  const bound = `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`
  log.info(`serving /metrics, /livez and /readyz on http://${bound}`)
}

/** A job that has stopped for good does not count: a restart would not mend it, and would interrupt the others. */
function isLive(jobs: readonly JobView[]): boolean {
  return jobs.every(({ phase }) => phase !== 'stuck')
}

function isReady(jobs: readonly JobView[]): boolean {
  return jobs.length > 0 && jobs.every(({ phase }) => phase === 'running' || phase === 'paused')
}

/** Why a job failed is left to the log, as an error's message can hold users' data. */
function verdict(good: boolean, jobs: readonly JobView[]): Answer {
  const lines = jobs.map(({ job, phase, trouble }) =>
    trouble ? `${job} ${trouble}\n` : `${job}: ${phase}\n`,
  )
  return { status: good ? 200 : 503, body: lines.join('') || 'starting\n' }
}
