import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { freePorts } from '../services/ports.js'

export const SECRET = `whsec_${Buffer.from('a secret that is only for tests').toString('base64')}`

/** An endpoint. `answer` gives a status, or writes the response itself and gives nothing. */
export async function receiver(answer = () => 204) {
  const requests = []
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined)
    if (body === undefined) return
    const request = { path: incoming.url, headers: incoming.headers, body, key: incoming.headers['weir-key'] }
    requests.push(request)
    request.status = await endpoint.answer(request, response)
    if (request.status) response.writeHead(request.status).end()
  })
  const [port] = await freePorts(1)
  const listen = () => once(server.listen(port, '127.0.0.1'), 'listening')
  const stop = () => {
    server.close()
    server.closeAllConnections()
  }
  await listen()
  onTestFinished(stop)
  const endpoint = {
    url: `http://127.0.0.1:${port}/hook`,
    answer,
    requests,
    accepted: () => requests.filter(({ status }) => status >= 200 && status < 300),
    stop,
    restart: listen,
  }
  return endpoint
}
