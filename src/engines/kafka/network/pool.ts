import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Outage, WeirError } from '../../../base/errors.js'
import { type Address, formatAddress, type KafkaSettings } from '../settings.js'
import { Connection } from './connection.js'
import type { Request } from './kafkajs.js'

/** How long a call rides out an outage. */
const PATIENCE_MS = 8000

/** The pause after so many failures in a row. It starts short, as a coordinator is often busy for a moment. */
export function backoffMs(failures: number): number {
  return Math.min(1.4 ** failures, 250)
}

/**
 * At most one connection to each broker. A broker serves a connection's requests one by one, so each kind of
 * work that can wait or block has a pool of its own. Closing a pool ends its requests, pauses and branches.
 */
export class Pool {
  private readonly connections = new Map<string, Connection>()
  private readonly branches = new Set<Pool>()
  private readonly lifetime = new AbortController()

  constructor(
    private readonly settings: KafkaSettings,
    private readonly parent?: Pool,
  ) {
    setMaxListeners(0, this.lifetime.signal)
  }

  get closed(): boolean {
    return this.lifetime.signal.aborted
  }

  branch(): Pool {
    const pool = new Pool(this.settings, this)
    this.branches.add(pool)
    if (this.closed) pool.close()
    return pool
  }

  connectionTo(address: Address): Connection {
    this.lifetime.signal.throwIfAborted()
    const key = formatAddress(address)
    let connection = this.connections.get(key)
    if (!connection || connection.failure) {
      connection = new Connection({ host: address.host, port: address.port }, this.settings)
      this.connections.set(key, connection)
    }
    return connection
  }

  async send<Reply>(address: Address, request: Request<Reply>): Promise<Reply> {
    return this.connectionTo(address).send(request)
  }

  async pause(milliseconds: number): Promise<void> {
    const { signal } = this.lifetime
    await sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted())
  }

  /** Repeats `attempt` while it rejects with an `Outage`. */
  async retry<T>(attempt: () => Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    const deadline = performance.now() + patienceMs
    for (let failures = 0; ; failures++) {
      try {
        return await attempt()
      } catch (error) {
        if (!(error instanceof Outage) || performance.now() >= deadline) throw error
        await this.pause(backoffMs(failures))
      }
    }
  }

  /** Does what can be done of some last requests in a short time, then closes. Never rejects. */
  async closeAfter(farewell: () => Promise<unknown>): Promise<void> {
    await Promise.race([this.retry(farewell, 500), this.pause(2000)]).catch(() => {})
    this.close()
  }

  close(): void {
    const reason = new WeirError('The connection to Kafka has been closed.')
    this.lifetime.abort(reason)
    for (const connection of this.connections.values()) connection.end(reason)
    for (const branch of this.branches) branch.close()
    this.parent?.branches.delete(this)
  }
}
