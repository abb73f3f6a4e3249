import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { onTestFinished } from 'vitest'

export const API = { produce: 0, fetch: 1, metadata: 3, coordinator: 10, endTxn: 26, txnOffsetCommit: 28 }

/**
 * Stands between clients and one broker. A test may set `request` and `reply`, which get each frame with its
 * API key and a `link`, and return true to keep the frame from being passed on.
 */
export async function startProxy(broker: string) {
  const [host, port] = broker.split(':')
  const sockets = new Set()
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host, port: Number(port), noDelay: true })
    const keys = []
    const link = { client, upstream, cut: () => (client.destroy(), true) }
    for (const socket of [client, upstream]) sockets.add(socket.on('error', () => {}))
    upstream.on('close', () => client.destroy())
    eachFrame(client, (frame) => {
      keys.push(frame.readInt16BE(4))
      proxy.requests.push({ key: keys.at(-1), version: frame.readInt16BE(6) })
      if (!proxy.request?.(keys.at(-1), frame, link)) upstream.write(frame)
    })
    eachFrame(upstream, (frame) => {
      const key = keys.shift()
      // The broker names itself in these replies, and clients must keep coming here.
      const at = key === API.metadata || key === API.coordinator ? frame.indexOf(host) : -1
      if (at >= 0) frame.writeInt32BE(ownPort, at + host.length)
      if (!proxy.reply?.(key, frame, link)) client.write(frame)
    })
  })
  await once(server.listen(0, host), 'listening')
  const ownPort = server.address().port
  const cutAll = () => sockets.forEach((socket) => socket.destroy())
  const proxy = {
    brokers: [`${host}:${ownPort}`],
    requests: [],
    request: undefined,
    reply: undefined,
    cutAll,
  }
  onTestFinished(() => (server.close(), cutAll()))
  return proxy
}

/** A hook that acts on the nth frame with this key, and notes that it did. */
export function onNth(n, wanted, act) {
  const hook = (key, frame, link) => {
    if (key !== wanted || --n !== 0) return false
    hook.fired = true
    return act(link, frame)
  }
  return hook
}

function eachFrame(socket, visit) {
  let held = Buffer.alloc(0)
  socket.on('data', (chunk) => {
    held = Buffer.concat([held, chunk])
    while (held.length >= 4 && held.length >= 4 + held.readInt32BE() && !socket.destroyed) {
      const frame = held.subarray(0, 4 + held.readInt32BE())
      held = held.subarray(frame.length)
      visit(frame)
    }
  })
}
