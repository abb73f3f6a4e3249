import { randomUUID } from 'node:crypto'
import type { Cluster, Redis } from 'ioredis'
import { RedisLink, type RedisClient } from '../redis/connect.js'
import { SCRIPTS, type Scripted } from './scripts.js'
import { guardOf, slotOf } from './slots.js'
import type { CacheStore, Invalidation, Lease, Listener, Stored } from './store.js'

const CHANNEL = 'weir:1:invalidated'
const TIMEOUT_MS = 2000
const HEARTBEAT_MS = 1000

/** A region's cache on a Redis server or cluster. */
export class RedisStore implements CacheStore {
  private readonly link: RedisLink
  private readonly stamps = new WeakMap<Redis, Promise<string>>()
  private subscriber: Redis | undefined
  private closed = false

  constructor(url: string) {
    this.link = new RedisLink({ url, timeoutMs: TIMEOUT_MS })
  }

  claim(key: string, leaseMs: number): Promise<{ value?: Stored; lease?: Lease }> {
    return this.use(async (redis) => {
      const keys = [2, key, guardOf(key)]
      const holder = randomUUID()
      const node = ownerOf(redis, key)
      const stamp = await this.stampOf(node)
      const reply = await redis.weirClaimBuffer(...keys, stamp, holder, leaseMs)
      if (reply.length === 0) return {}
      if (reply.length === 2) {
        // If another node answered, the stamp was not its own.
        if (ownerOf(redis, key) !== node) return {}
        return { value: { bytes: reply[0].subarray(stamp.length), ttlMs: reply[1] } }
      }
      const [, leftMs, ageMs, version, gone] = reply
      const hold = async (ms: number, value?: Stored): Promise<boolean> => {
        const stored = value ? [Buffer.concat([Buffer.from(stamp), value.bytes]), value.ttlMs] : []
        return (await this.use((redis) => redis.weirHold(...keys, holder, ms, ...stored))) === 1
      }
      const floor =
        leftMs > 0 ? { version: Number(version.toString()), gone: gone === 1, ageMs, leftMs } : undefined
      return { lease: { floor, renew: () => hold(leaseMs), release: (value) => hold(0, value) } }
    })
  }

  invalidate(batch: readonly Invalidation[], floorMs: number): Promise<void> {
    return this.use(async (redis) => {
      const news = JSON.stringify(batch.map(({ key }) => key))
      if (!redis.isCluster) {
        await Promise.all([redis.weirInvalidate(argumentsOf(batch, floorMs)), redis.publish(CHANNEL, news)])
        return
      }
      const pipelines = new Map<string | undefined, ReturnType<Cluster['pipeline']>>()
      for (const one of batch) {
        const node = (redis as Cluster).slots[slotOf(one.key)]?.[0]
        if (!pipelines.has(node)) pipelines.set(node, redis.pipeline())
        ;(pipelines.get(node) as unknown as Scripted).weirInvalidate(argumentsOf([one], floorMs))
      }
      const replies = await Promise.all([...pipelines.values()].map((pipeline) => pipeline.exec()))
      // Only now, or a listener could fetch the old value again. Some may be gone even if others failed.
      await redis.spublish(CHANNEL, news)
      for (const reply of replies.flat()) if (reply?.[0]) throw reply[0]
    })
  }

  listen(listener: Listener): Promise<void> {
    return this.use(async (redis) => {
      const { host, port } = ownerOf(redis, CHANNEL).options
      const subscriber = (this.subscriber = await this.link.connectTo({ host: host!, port: port! }))
      const subscribe = () =>
        redis.isCluster ? subscriber.ssubscribe(CHANNEL) : subscriber.subscribe(CHANNEL)
      const end = (): void => subscriber.disconnect()
      // Subscribing again fails if the server has gone silent, or has given the channel's slot away.
      const heartbeat = setInterval(() => void subscribe().catch(end), HEARTBEAT_MS).unref()
      subscriber.once('close', () => {
        clearInterval(heartbeat)
        listener.lost()
      })
      subscriber.on(redis.isCluster ? 'smessage' : 'message', (_: string, news: string) => {
        try {
          listener.invalidated(JSON.parse(news) as string[])
        } catch {
          end()
        }
      })
      if (this.closed) end()
      await subscribe().catch((error: unknown) => {
        end()
        throw error
      })
    })
  }

  close(): Promise<void> {
    this.closed = true
    if (this.subscriber?.status === 'ready') this.subscriber.disconnect()
    return Promise.resolve(this.link.close())
  }

  /**
   * A value starts with its format and the run of the server that stored it. A server that comes back from a
   * snapshot, or a replica that takes over, may hold values whose invalidation it has missed.
   */
  private stampOf(node: Redis): Promise<string> {
    if (!this.stamps.has(node)) {
      const stamp = node.info('server').then((info) => `weir1:${/run_id:(\w{1,12})/.exec(info)?.[1]}:`)
      this.stamps.set(node, stamp)
      stamp.catch(() => this.stamps.delete(node))
    }
    return this.stamps.get(node)!
  }

  private use<T>(commands: (redis: RedisClient & Scripted) => Promise<T>): Promise<T> {
    return this.link.use((redis) => {
      if (!('weirHold' in redis)) {
        for (const [name, lua] of Object.entries(SCRIPTS)) redis.defineCommand(name, { lua })
      }
      return commands(redis as RedisClient & Scripted)
    })
  }
}

/** The connection to the key's server. None outlives a run of that server. */
function ownerOf(redis: RedisClient, key: string): Redis {
  if (!redis.isCluster) return redis as Redis
  const cluster = redis as Cluster
  const address = cluster.slots[slotOf(key)]?.[0]
  const node = cluster.nodes().find(({ options }) => `${options.host}:${options.port}` === address)
  if (node) return node
  throw new Error(`no connection to the node ${address ?? 'of a slot'}`)
}

function argumentsOf(batch: readonly Invalidation[], floorMs: number): (string | number)[] {
  const args: (string | number)[] = [batch.length * 2]
  const floors: number[] = []
  for (const { key, floor } of batch) {
    args.push(key, guardOf(key))
    floors.push(floor.epoch, floor.version, Number(floor.gone))
  }
  args.push(floorMs, JSON.stringify(floors))
  return args
}
