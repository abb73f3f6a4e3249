import { randomInt } from 'node:crypto'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { HOST } from './processes.js'

/** Below the ports that systems hand to outgoing connections and to `listen(0)`. */
const PORTS = { least: 12_000, beyond: 32_000 }

/**
 * Ports for servers that bind them later, or stop and start again. Each stays reserved until this process ends:
 * it holds the UDP port of the same number, which every other caller finds taken.
 */
export async function freePorts(count: number, { least, beyond } = PORTS): Promise<number[]> {
  const ports: number[] = []
  while (ports.length < count) {
    const port = randomInt(least, beyond)
    if (await reserve(port)) ports.push(port)
  }
  return ports
}

async function reserve(port: number): Promise<boolean> {
  const claim = createSocket('udp4').unref()
  try {
    await once(claim.bind(port, HOST), 'listening')
    const server = createServer().listen(port, HOST)
    await once(server, 'listening')
    await once(server.close(), 'close')
    return true
  } catch (error) {
    claim.close()
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false
    throw error
  }
}
