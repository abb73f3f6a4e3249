import { randomUUID } from 'node:crypto'
import type { Cluster, Redis } from 'ioredis'
import { Outage } from '../../../base/errors.js'
import { warnRarely } from '../../../base/log.js'
import type { Entry, Source } from '../../../declarations/intake.js'
import { RedisLink } from '../../redis/connect.js'
import { Arrivals } from '../arrivals.js'

const QUIET_MS = 200
const CHECK_EVERY_MS = 2000
/** Redis cannot be asked to slow down. */
const [MOST_WAITING, MOST_WAITING_BYTES] = [500_000, 128 * 2 ** 20]

/** Listens to a channel, which is sharded on a cluster. Redis keeps nothing, so there is nothing to acknowledge. */
export class ChannelSource implements Source {
  private readonly link: RedisLink
  private readonly arrivals = new Arrivals<Entry>()
  private subscribing: Promise<Redis> | undefined
  private sharded = false
  private checkedAt = Date.now()

  constructor(
    url: string | undefined,
    private readonly channel: string,
  ) {
    this.link = new RedisLink({ url })
  }

  async read(): Promise<Entry[]> {
    const node = await (this.subscribing ??= this.subscribe())
    const entries = await this.arrivals.take(QUIET_MS)
    if (entries.length === 0 && Date.now() - this.checkedAt > CHECK_EVERY_MS) {
      this.checkedAt = Date.now()
      // A connection that has died in silence, or a shard that has moved, looks like a quiet channel.
      await this.link.use(() => this.listen(node))
    }
    return entries
  }

  async acknowledge(): Promise<void> {}

  finish(): void {
    this.arrivals.end()
  }

  async close(): Promise<void> {
    this.link.close()
    ;(await this.subscribing?.catch(() => undefined))?.disconnect()
  }

  private subscribe(): Promise<Redis> {
    return this.link.use(async (redis) => {
      this.sharded = redis.isCluster
      const node = redis.isCluster ? await this.connectToShard(redis as Cluster) : (redis as Redis)
      const lost = new Outage(
        `Redis has ended the subscription to ${this.channel}. What it sends now is missed.`,
      )
      node.on('end', () => this.arrivals.end(lost))
      node.on(this.sharded ? 'smessageBuffer' : 'messageBuffer', (_: Buffer, data: Buffer) =>
        this.arrived(data),
      )
      await this.listen(node).catch((error: unknown) => {
        node.disconnect()
        throw error
      })
      return node
    })
  }

  private listen(node: Redis): Promise<unknown> {
    return this.sharded ? node.ssubscribe(this.channel) : node.subscribe(this.channel)
  }

  private async connectToShard(cluster: Cluster): Promise<Redis> {
    const address = cluster.slots[await cluster.cluster('KEYSLOT', this.channel)]?.[0]
    if (!address) throw new Outage(`No node of the Redis cluster serves ${this.channel} now.`)
    const colon = address.lastIndexOf(':')
    return this.link.connectTo({ host: address.slice(0, colon), port: Number(address.slice(colon + 1)) })
  }

  private arrived(data: Buffer): void {
    const { arrivals } = this
    if (arrivals.size < MOST_WAITING && arrivals.bytes < MOST_WAITING_BYTES)
      arrivals.push({ id: randomUUID(), key: null, data, fields: [] })
    else warnRarely(`Messages on ${this.channel} come faster than Kafka takes them, and are being dropped.`)
  }
}
