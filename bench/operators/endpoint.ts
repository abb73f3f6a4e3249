import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { Pool } from 'undici'
import type { Item } from './declarations.js'

/** `webhook`'s default. */
const CONCURRENCY = 64

const SERVER = `
  const { parentPort } = require('node:worker_threads')
  let requests = 0
  const server = require('node:http').createServer((request, response) =>
    request.resume().on('end', () => (requests++, response.writeHead(204).end())),
  )
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port))
  parentPort.on('message', () => (parentPort.postMessage(requests), (requests = 0)))
`

export type Endpoint = Awaited<ReturnType<typeof startEndpoint>>

/** An HTTP server on a thread of its own, which answers 204 to everything. */
export async function startEndpoint() {
  const worker = new Worker(SERVER, { eval: true })
  const answer = async () => (await once(worker, 'message'))[0] as number
  const url = `http://127.0.0.1:${await answer()}`
  worker.unref()
  return {
    url,
    /** Throws unless it has had this many requests since the last call. */
    async expect(requests: number): Promise<void> {
      worker.postMessage('count')
      const found = await answer()
      if (found !== requests)
        throw new Error(`The run is void: the endpoint had ${found} requests, not ${requests}.`)
    },
  }
}

/** Requests a second from undici alone, with the same bodies and no signature, order or log. */
export async function bareUndiciRate(endpoint: Endpoint, events: readonly Item[]): Promise<number> {
  const pool = new Pool(endpoint.url)
  const request = { path: '/', method: 'POST', headers: { 'content-type': 'application/json' } }
  const startedAt = performance.now()
  let next = 0
  const loop = async () => {
    while (next < events.length)
      await (await pool.request({ ...request, body: JSON.stringify(events[next++]) })).body.dump()
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, loop))
  const seconds = (performance.now() - startedAt) / 1000
  await Promise.all([pool.close(), endpoint.expect(events.length)])
  return events.length / seconds
}
