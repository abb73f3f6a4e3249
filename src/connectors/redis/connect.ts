import { isIP } from 'node:net'
import type { Cluster, Redis, RedisOptions } from 'ioredis'
import { Fatal, messageOf, Outage, WeirError } from '../../base/errors.js'
import { parseAddresses, redisUrl, type RedisAddress } from './address.js'

export type RedisClient = Redis | Cluster

export interface LinkOptions {
  /** By default, WEIR_REDIS. */
  readonly url?: string | undefined
  /** How long Redis may stay silent while an answer is due. Add to it the time that a command blocks. */
  readonly timeoutMs?: number
  /** Called when an open connection is lost, and with it its subscriptions. */
  readonly onLoss?: () => void
}

const NOT_NOW =
  /\b(OOM|LOADING|READONLY|CLUSTERDOWN|MASTERDOWN|TRYAGAIN|BUSY|MISCONF|NOREPLICAS|MOVED|ASK|UNBLOCKED)\b|max number of clients/
const NOT_ALLOWED =
  /\b(NOAUTH|WRONGPASS|NOPERM|DENIED)\b|DB index|SELECT is not allowed|ACL failure|user executing/

/**
 * A connection to a Redis server or cluster, whichever answers. It opens when it is first used, and again
 * when it is used after a loss. Nothing is queued or sent again meanwhile: the caller gets an `Outage`.
 */
export class RedisLink {
  private readonly addresses: RedisAddress[]
  private readonly timeoutMs: number
  private opening: Promise<RedisClient> | undefined
  private closed = false

  constructor(private readonly options: LinkOptions = {}) {
    const url = redisUrl(options.url)
    if (!url) throw new Fatal('No Redis is named. Set WEIR_REDIS, as in redis://localhost:6379, or pass url.')
    this.addresses = parseAddresses(url)
    this.timeoutMs = options.timeoutMs ?? 5000
  }

  /**
   * Runs commands. Throws `Outage` if waiting may help, `Fatal` if the settings are wrong, and otherwise a
   * `WeirError` that quotes Redis's reply. Any other error of `commands` counts as a lost connection.
   */
  async use<T>(commands: (client: RedisClient) => Promise<T>): Promise<T> {
    if (this.closed) throw new Outage(`The connection to ${this.name} has been closed.`)
    const opening = (this.opening ??= this.open())
    try {
      return await commands(await opening)
    } catch (error) {
      const explained = this.explain(error)
      // After a failover, only a new connection finds the new primary.
      const mayHaveMoved = explained instanceof Outage && !/\b(OOM|BUSY)\b/.test(explained.message)
      if (mayHaveMoved || explained instanceof Fatal) this.drop(opening)
      throw explained
    }
  }

  close(): void {
    this.closed = true
    if (this.opening) this.drop(this.opening)
  }

  /** A connection of its own to one node of the cluster. The caller disconnects it. Call it inside `use`. */
  connectTo(node: { host: string; port: number }): Promise<Redis> {
    return this.connectOne({ ...this.addresses[0]!, ...node })
  }

  private get name(): string {
    return `Redis at ${this.addresses.map(({ shown }) => shown).join(', ')}`
  }

  private open(): Promise<RedisClient> {
    const opening: Promise<RedisClient> = this.connect().then((client) =>
      (client as Redis).once('end', () => this.drop(opening)),
    )
    return opening
  }

  private drop(opening: Promise<RedisClient>): void {
    if (this.opening !== opening) return
    this.opening = undefined
    opening.then(
      (client) => {
        if (client.status !== 'end') client.disconnect()
        if (!this.closed) this.options.onLoss?.()
      },
      () => {},
    )
  }

  private async connect(): Promise<RedisClient> {
    let failure: unknown
    for (const address of this.addresses) {
      try {
        const server = await this.connectOne(address)
        const info = await server.info('cluster').catch(disconnecting(server))
        if (!info.includes('cluster_enabled:1')) return server
        server.disconnect()
        return await this.connectCluster(address)
      } catch (error) {
        failure = error
      }
    }
    throw failure
  }

  private async connectOne(address: RedisAddress): Promise<Redis> {
    const { Redis } = await importIoredis()
    const { host, port, db } = address
    const options = { host, port, db, lazyConnect: true, retryStrategy: null, enableOfflineQueue: false }
    return connected(new Redis({ ...this.nodeOptions(address), ...options }))
  }

  private async connectCluster(address: RedisAddress): Promise<Cluster> {
    const { Cluster } = await importIoredis()
    return connected(
      new Cluster([{ host: address.host, port: address.port }], {
        lazyConnect: true,
        clusterRetryStrategy: null,
        // Commands wait only while a node's connection opens, and fail if it does not.
        enableOfflineQueue: true,
        retryDelayOnFailover: 0,
        retryDelayOnClusterDown: 0,
        enableReadyCheck: false,
        slotsRefreshTimeout: this.timeoutMs,
        // A certificate names the host, not its address.
        dnsLookup: (host, found) => found(null, host),
        redisOptions: this.nodeOptions(address),
      }),
    )
  }

  private nodeOptions({ host, username, password, tls }: RedisAddress) {
    return {
      ...(username && { username }),
      ...(password && { password }),
      ...(tls && { tls: isIP(host) ? {} : { servername: host } }),
      connectTimeout: this.timeoutMs,
      socketTimeout: this.timeoutMs,
      disconnectTimeout: 100,
      // The check would wait for as long as Redis takes to load its data.
      enableReadyCheck: false,
      maintNotifications: 'disabled',
    } satisfies RedisOptions
  }

  private explain(error: unknown): WeirError {
    if (error instanceof WeirError) return error
    const { password } = this.addresses[0]!
    const said = password ? messageOf(error).replaceAll(password, '…') : messageOf(error)
    if (NOT_ALLOWED.test(messageOf(error))) {
      return new Fatal(`${this.name} refused: ${said} Check the user, password and database in its URL.`)
    }
    if (NOT_NOW.test(messageOf(error))) return new Outage(`${this.name} cannot serve now: ${said}`)
    if ((error as Error).name === 'ReplyError') return new WeirError(`${this.name} answered: ${said}`)
    return new Outage(
      `${this.name} does not answer (${said || (error as NodeJS.ErrnoException).code}). ` +
        'Check that it runs, and that its URL starts with rediss:// if it takes TLS, or else redis://.',
    )
  }
}

/** ioredis reports the reason for a failure as an event, and only that the connection closed to the caller. */
async function connected<C extends RedisClient>(client: C): Promise<C> {
  let reason: Error | undefined
  ;(client as Redis).on('error', (error) => (reason ??= error))
  await client.connect().catch((error: Error) => (reason ??= error))
  return reason ? disconnecting(client)(reason) : client
}

const disconnecting = (client: RedisClient) => (error: unknown) => {
  if (client.status !== 'end') client.disconnect()
  throw error
}

function importIoredis() {
  return import('ioredis').catch((error: NodeJS.ErrnoException) => {
    if (!error.code?.endsWith('MODULE_NOT_FOUND')) throw error
    throw new Fatal('Redis needs the package ioredis, which is not installed. Run: npm install ioredis')
  })
}
