import { once } from 'node:events'
import { connect, createServer, type Socket } from 'node:net'
import { HOST } from '../../services/processes.js'

export const API = {
  Produce: 0,
  Fetch: 1,
  ListOffsets: 2,
  Metadata: 3,
  OffsetFetch: 9,
  FindCoordinator: 10,
  JoinGroup: 11,
  Heartbeat: 12,
  SyncGroup: 14,
  InitProducerId: 22,
  EndTxn: 26,
  TxnOffsetCommit: 28,
}
export type Api = keyof typeof API
const NAMES = new Map(Object.entries(API).map(([name, key]) => [key, name as Api]))

export interface Frame {
  side: 'request' | 'reply'
  api: Api | undefined
  /** The client id, which names the runner. */
  client: string
  bytes: Buffer
  from: Socket
  to: Socket
}

/** Returns nothing to let a frame pass. Otherwise it, and those behind it, wait for the promise: true passes it. */
export type Hook = (frame: Frame) => Promise<boolean> | undefined

/** Stands between the runners and every broker, on the ports that the brokers advertise to them. */
export class Proxy {
  readonly hooks = new Set<Hook>()
  /** Replies to EndTxn that have come from the brokers. */
  commits = 0
  private readonly clients = new Set<Socket>()

  async listen(port: number, brokerPort: number): Promise<void> {
    const server = createServer({ noDelay: true }, (client) => this.link(client, brokerPort))
    await once(server.listen(port, HOST).unref(), 'listening')
  }

  /** Returns how many connections there were. */
  cutAll(): number {
    const { size } = this.clients
    for (const client of this.clients) client.resetAndDestroy()
    return size
  }

  private link(client: Socket, port: number): void {
    const broker = connect({ host: HOST, port, noDelay: true })
    const asked: Pick<Frame, 'api' | 'client'>[] = []
    this.clients.add(client.on('close', () => this.clients.delete(client)))
    this.relay(client, broker, (bytes) => {
      const name = bytes.toString('utf8', 14, 14 + bytes.readInt16BE(12))
      asked.push({ api: NAMES.get(bytes.readInt16BE(4)), client: name })
      return { side: 'request', ...asked.at(-1)! }
    })
    this.relay(broker, client, () => {
      if (asked[0]!.api === 'EndTxn') this.commits++
      return { side: 'reply', ...asked.shift()! }
    })
  }

  /** As on a network, a frame that is held up still arrives after its sender has gone. */
  private relay(from: Socket, to: Socket, label: (bytes: Buffer) => Pick<Frame, 'side' | 'api' | 'client'>) {
    let held: Buffer = Buffer.alloc(0)
    let queue = Promise.resolve()
    const pass = async (frame: Frame) => {
      for (const hook of [...this.hooks]) {
        const verdict = this.hooks.has(hook) ? hook(frame) : undefined
        if (verdict && !(await verdict)) return
      }
      if (to.writable) to.write(frame.bytes)
    }
    from.on('data', (chunk) => {
      held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk
      for (let size; held.length >= 4 && held.length >= (size = 4 + held.readInt32BE());) {
        const bytes = held.subarray(0, size)
        const frame = { ...label(bytes), bytes, from, to }
        queue = queue.then(() => pass(frame))
        held = held.subarray(size)
      }
    })
    from.on('error', () => {}).on('close', () => void queue.then(() => to.destroySoon()))
  }

  /** Acts on the next frame that matches. Resolves once it has, or with nothing if none came in time. */
  trap(matches: (frame: Frame) => boolean, act: (frame: Frame) => Promise<boolean>, withinMs: number) {
    return new Promise<Frame | undefined>((resolve) => {
      const timer = setTimeout(() => (this.hooks.delete(hook), resolve(undefined)), withinMs)
      const hook: Hook = (frame) => {
        if (!matches(frame) || !frame.to.writable) return undefined
        clearTimeout(timer)
        this.hooks.delete(hook)
        return act(frame).finally(() => resolve(frame))
      }
      this.hooks.add(hook)
    })
  }
}
