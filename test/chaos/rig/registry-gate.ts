import { once } from 'node:events'
import { createServer, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { HOST } from '../../services/processes.js'

export type Trouble = 'resets' | 'hangs' | 'answers 503'

/** Stands before the registry, which keeps its schemas in memory and so cannot be killed. */
export async function startRegistryGate(registry: string) {
  const { port, pathname } = new URL(registry)
  const server = createServer((incoming, response) => {
    if (gate.trouble) gate.turnedAway++
    if (gate.trouble === 'resets') incoming.socket.resetAndDestroy()
    else if (gate.trouble === 'answers 503') response.writeHead(503).end('<h1>Service Unavailable</h1>')
    else if (!gate.trouble) {
      const { method, url: path, headers } = incoming
      const forward = request({ host: HOST, port, method, path, headers, agent: false }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
      )
      incoming.pipe(forward.on('error', () => response.destroy()))
    }
  })
  await once(server.listen(0, HOST).unref(), 'listening')
  const gate = {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}${pathname}`,
    trouble: undefined as Trouble | undefined,
    turnedAway: 0,
  }
  return gate
}
