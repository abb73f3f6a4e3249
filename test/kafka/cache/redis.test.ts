import { randomUUID } from 'node:crypto'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { Cache } from 'weir-streams/cache'
import { RedisStore } from '../../../src/connectors/cache/redis-store.js'
import { slotOf } from '../../../src/connectors/cache/slots.js'
import { cacheContract, heldLoader, HOUR } from '../../cache/contract.js'
import { startRedis, startRedisCluster } from '../../services/redis.js'
import { eventually } from '../../support/connection.js'

const CHANNEL = 'weir:1:invalidated'

describe.each([
  ['one server', startRedis],
  ['a cluster', startRedisCluster],
])('%s', (_, start) => {
  let redis, nodes
  beforeAll(async () => {
    redis = await start()
    nodes = redis.nodes ?? [redis]
  })
  afterAll(() => redis.stop())
  const nodeOf = (key) => nodes[Math.floor((slotOf(key) * nodes.length) / 16384)]
  const onAll = (...command) => Promise.all(nodes.map((node) => node.call(...command)))

  function open(options = {}) {
    const cache = new Cache({ url: redis.url, ...options })
    onTestFinished(() => cache.close())
    return cache
  }

  /** A cache that holds a copy of the key, and a look at that copy. */
  async function withCopy(key) {
    const cache = open({ localMemory: 1 })
    const copy = () => cache.open().copies.get(key)
    const fill = (value) =>
      eventually(async () => {
        expect(await cache.getOrLoad(key, () => value, HOUR)).toBe(value)
        expect(copy()).toBeDefined()
      })
    await fill('first')
    return { cache, fill, emptied: () => eventually(() => expect(copy()).toBeUndefined()) }
  }

  cacheContract(() => new RedisStore(redis.url))

  test('every key that it has written expires', async () => {
    for (const info of await onAll('info', 'keyspace')) expect(info).toMatch(/keys=(\d+),expires=\1,/)
  })

  test('keys that other code has written are deleted, and never taken for values', async () => {
    const cache = open()
    await nodeOf('theirs').call('hset', 'theirs', 'a', 'b')
    await cache.invalidate('theirs')
    expect(await nodeOf('theirs').call('exists', 'theirs')).toBe(0)
    await nodeOf('theirs').call('set', 'theirs', '{}', 'ex', 100)
    await onAll('script', 'flush')
    expect(await cache.getOrLoad('theirs', () => 'ours', HOUR)).toBe('ours')
    await cache.invalidate('theirs')
    expect(await nodeOf('theirs').call('exists', 'theirs')).toBe(0)
  })

  test('a Redis that is full still serves reads and takes invalidations', async () => {
    const cache = open()
    await cache.getOrLoad('full', () => 'old', HOUR)
    await onAll('config', 'set', 'maxmemory', 1)
    onTestFinished(() => onAll('config', 'set', 'maxmemory', 0))
    await cache.invalidate('full')
    expect(await cache.getOrLoad('full', () => 'new', HOUR)).toBe('new')
  })

  test('copies in a process go with an invalidation, a lost connection or a silent server', async () => {
    const key = randomUUID()
    const { fill, emptied } = await withCopy(key)
    await open().invalidate(key)
    await fill('second')
    const subscribers = await nodeOf(CHANNEL).call('pubsub', redis.nodes ? 'shardnumsub' : 'numsub', CHANNEL)
    expect(subscribers).toEqual([CHANNEL, 1])

    await nodeOf(key).call('del', key)
    await onAll('client', 'kill', 'type', 'pubsub')
    await fill('third')

    nodeOf(CHANNEL).signal('SIGSTOP')
    await emptied().finally(() => nodeOf(CHANNEL).signal('SIGCONT'))
  })

  test('reads go on while it is down, and a snapshot brings back neither a value nor a lease', async () => {
    const [key, leased] = ['{one}value', '{one}lease']
    const cache = open()
    await cache.getOrLoad(key, () => 'old', HOUR)
    const slow = heldLoader()
    const early = cache.getOrLoad(leased, slow.load, HOUR)
    await slow.began
    await nodeOf(key).call('save')
    await cache.invalidate([key, leased])
    await nodeOf(key).halt({ save: false })
    const other = open()
    expect(await other.getOrLoad(key, () => 'direct', HOUR)).toBe('direct')
    await expect(other.invalidate(key)).rejects.toMatchObject({ name: 'Outage' })
    await nodeOf(key).restart()
    await eventually(async () => expect(await nodeOf(key).call('exists', key)).toBe(1))
    slow.finish('old')
    await early
    for (const name of [key, leased]) expect(await open().getOrLoad(name, () => 'new', HOUR)).toBe('new')
    expect(await cache.getOrLoad(key, () => 'new', HOUR)).toBe('new')
  })

  if (start !== startRedisCluster) return
  test('invalidations and copies follow a slot to another node', async () => {
    await onAll('flushall')
    const key = `{${CHANNEL}}moved`
    const { cache, fill, emptied } = await withCopy(key)
    await onAll('flushall')
    const target = nodes.find((node) => node !== nodeOf(CHANNEL))
    const id = await target.call('cluster', 'myid')
    await target.call(
      'cluster',
      'setslot',
      slotOf(key),
      'importing',
      await nodeOf(key).call('cluster', 'myid'),
    )
    for (const node of new Set([target, ...nodes]))
      await node.call('cluster', 'setslot', slotOf(key), 'node', id)
    await emptied()
    await eventually(() => cache.invalidate([key, 'a', 'b', 'c']))
    await fill('second')
    await open().invalidate(key)
    await fill('third')
  })
})
