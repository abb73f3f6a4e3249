import { once } from 'node:events'
import { connect, createServer, type AddressInfo, type Socket } from 'node:net'
import { HOST } from '../../test/services/processes.js'

/** Stands before a lone broker on this machine, and adds `ms` to each round trip without limiting the rate. */
export async function startDelay(brokers: string, ms: number) {
  const [host, port, more] = brokers.split(/[:,]/)
  if (host !== HOST || more)
    throw new Error(`The added delay needs one broker, on ${HOST}. Unset WEIR_BROKERS.`)
  const sockets = new Set<Socket>()
  let received = 0

  function relay(from: Socket, to: Socket, visit?: (chunk: Buffer) => void): void {
    sockets.add(from)
    from.on('data', (chunk: Buffer) => {
      visit?.(chunk)
      setTimeout(() => to.write(chunk), ms / 2)
    })
    from.on('error', () => {}).on('close', () => setTimeout(() => to.destroySoon(), ms / 2))
  }

  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host, port: Number(port), noDelay: true })
    relay(client, broker)
    relay(broker, client, (chunk) => {
      received += chunk.length
      // The broker names itself in its replies, and clients must keep coming here.
      for (let at; (at = chunk.indexOf(real)) >= 0;) own.copy(chunk, at)
    })
  })
  await once(server.listen(0, HOST), 'listening')
  const ownPort = (server.address() as AddressInfo).port
  const [real, own] = [addressOf(Number(port)), addressOf(ownPort)]
  return {
    brokers: `${HOST}:${ownPort}`,
    /** Bytes from the broker, which show that no client went around. */
    received: () => received,
    stop() {
      server.close()
      for (const socket of sockets) socket.destroy()
    },
  }
}

/** As Kafka's protocol has it: the host, and then the port in four bytes. */
function addressOf(port: number): Buffer {
  const bytes = Buffer.from(`${HOST}....`)
  bytes.writeInt32BE(port, HOST.length)
  return bytes
}
