import { Cluster, Redis } from 'ioredis'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { startRedis, startRedisCluster } from '../../services/redis.js'
import { event } from '../../support/events.js'
import { bridgeProject, eventsOf, perKey, until } from './support.js'

const servers = {}
beforeAll(async () => {
  ;[servers.single, servers.cluster] = await Promise.all([startRedis(), startRedisCluster()])
})
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())))

async function setUp(kind, jobs) {
  const { url, nodes } = servers[kind]
  const project = await bridgeProject(jobs, { WEIR_REDIS: url })
  const redis = (nodes ? new Cluster([url]) : new Redis(url)).on('error', () => {})
  onTestFinished(() => redis.disconnect())
  const [stream, group] = [project.name('s'), project.name('take')]
  const add = (values) =>
    Promise.all(values.map((value) => redis.xadd(stream, '*', 'value', JSON.stringify(value))))
  return { ...project, redis, stream, group, add }
}

const take = (more = '') =>
  `export const take = mortal(fromRedisStream({ name: '@@take', stream: '@@s', to: out, ${more} }))\n`
const send = `export const send = sending(() => toRedisStream({ stream: '@@s', body }))\n`

describe('streams', () => {
  test('a bridge in that is killed before a commit, or after one, publishes each entry once and in order', async () => {
    // Ids are forgotten at once, as they are when a bridge stays down for long.
    const t = await setUp('single', take(`within: '1ms'`))
    const events = eventsOf(7, 200)
    await t.add(events)
    await t.redis.xgroup('CREATE', t.stream, t.group, 0)
    await t.redis.xreadgroup('GROUP', t.group, 'dead', 'COUNT', 30, 'STREAMS', t.stream, '>')
    for (const point of ['commit:3', 'acknowledge:3']) {
      await t.killed('take', point)
      expect((await t.redis.xpending(t.stream, t.group))[0]).toBeGreaterThan(0)
    }
    await t.drain('take')
    expect(await t.arrived()).toEqual(events)
    expect((await t.redis.xpending(t.stream, t.group))[0]).toBe(0)
  })

  test('on a cluster, what a killed bridge out repeats is dropped on the way back in', async () => {
    const t = await setUp('cluster', take() + send)
    const events = eventsOf(20, 30)
    await t.publish('left', events)
    await t.killed('send', 'send:300')
    await t.drain('send')
    const repeats = (await t.redis.xlen(t.stream)) - events.length
    expect(repeats).toBeGreaterThan(0)
    expect((await t.drain('take')).lines).toMatchObject([{ dropped: repeats, published: events.length }])
    expect(perKey(await t.arrived())).toEqual(perKey(events))
  })

  test('bad and oversized entries are dead-lettered whole, and a redrive takes them through a mended map', async () => {
    const t = await setUp('single', take())
    const huge = 'x'.repeat(9 * 2 ** 20)
    await t.redis.xadd(t.stream, '*', 'value', '\ufeff{"key":"a","version":1}\r\n')
    await t.redis.xadd(t.stream, '*', 'order', 'b', 'step', '1')
    await t.redis.xadd(t.stream, '*', 'value', Buffer.from([0xff, 0x7b]))
    await t.redis.xadd(t.stream, '*', 'value', '{"version":1}')
    await t.redis.xadd(t.stream, '*', 'value', huge)
    await t.redis.xadd(t.stream, '*', 'value', '{"version":2}', 'key', 'a')
    await t.drain('take')
    const steps = async () => (await t.arrived()).map(({ key, version }) => key + version)
    expect(await steps()).toEqual(['a1', 'a2'])
    const letters = await t.letters('take')
    const reasons = [/no data/, /utf-8/, /option key/, /part 1 of 2/, /part 2 of 2/]
    expect(letters.map(({ reason }) => reason)).toEqual(reasons.map((text) => expect.stringMatching(text)))
    expect(letters[1].value.data).toBe('\xff{')
    expect(letters[3].value.data + letters[4].value.data === huge).toBe(true)

    t.declare(take('map: ({ fields }) => ({ key: fields.order, version: Number(fields.step) })'))
    await t.ok(['dlq', 'redrive', t.group, '--error', 'no data'])
    await t.drain('take')
    expect(await steps()).toEqual(['a1', 'a2', 'b1'])
  })

  test('a running bridge outlasts a deleted stream, a restart of Redis and a pause', async () => {
    const t = await setUp('single', take())
    const events = eventsOf(1, 4)
    await t.redis.xadd(t.stream, '1-0', 'value', '{}')
    await t.redis.xgroup('CREATE', t.stream, t.group, 0)
    await t.redis.xreadgroup('GROUP', t.group, 'dead', 'STREAMS', t.stream, '>')
    await t.redis.xdel(t.stream, '1-0')
    const runner = t.serve('take')
    for (const at of [0, 1]) {
      await t.redis.xadd(t.stream, '1-1', 'value', JSON.stringify(events[at]))
      await until(t.arrived).toHaveLength(at + 1)
      await t.redis.del(t.stream)
    }
    expect(runner.output.stderr).toMatch(/from 1-0, were removed while they were pending/)
    await servers.single.halt({ save: false })
    await servers.single.restart()
    await t.add([events[2]])
    await until(t.arrived).toHaveLength(3)

    await t.ok(['pause', t.group])
    await until(() => t.redis.client('LIST')).not.toMatch(/cmd=(xreadgroup|xpending|xack)/)
    await t.add([events[3]])
    expect((await t.redis.xinfo('GROUPS', t.stream))[0].join(' ')).toMatch(/pending 0 .* lag 1/)
    await t.ok(['resume', t.group])
    await until(t.arrived).toEqual(events)
    expect((await runner.stop()).code).toBe(0)
  })

  test('a bridge that Redis refuses stops alone, and one that sends waits', async () => {
    const t = await setUp('single', take() + send)
    await t.redis.set(t.stream, 'not a stream')
    await t.publish('left', [event('a', 1)])
    const runner = t.start(['run', '--threads', '1'])
    await until(() => runner.output.stderr).toMatch(/take has stopped.*WRONGTYPE/)
    await until(() => runner.output.stderr).toMatch(/wait for their service.*WRONGTYPE/)
    await t.redis.del(t.stream)
    await until(() => t.redis.xlen(t.stream)).toBe(1)
    expect((await runner.stop()).code).toBe(1)
  })
})

test.each(['single', 'cluster'])('a channel on a %s Redis is read once, with two runners', async (kind) => {
  const t = await setUp(
    kind,
    `export const take = fromRedisChannel({ name: '@@take', channel: '@@s', to: out })
     export const send = sending(() => toRedisChannel({ channel: '@@s' }))`,
  )
  const { nodes = [servers[kind]] } = servers[kind]
  const listeners = async () => {
    const ask = kind === 'cluster' ? 'shardnumsub' : 'numsub'
    const replies = await Promise.all(nodes.map((node) => node.call('pubsub', ask, t.stream)))
    return replies.reduce((sum, [, count]) => sum + count, 0)
  }
  const events = eventsOf(10, 20)
  await t.publish('left', events)
  const first = t.serve('take')
  await until(listeners).toBe(1)
  const second = t.serve('take')
  await until(() => second.output.stderr).toMatch(/running 0 of 1/)
  await until(() => first.output.stderr).toMatch(/(running 1 of 1[^]*){2}/)
  await until(listeners).toBe(1)
  await t.drain('send')
  await until(async () => perKey(await t.arrived())).toEqual(perKey(events))

  expect((await first.stop()).code).toBe(0)
  await until(listeners).toBe(1)
  await Promise.all(nodes.map((node) => node.call('client', 'kill', 'type', 'pubsub')))
  await until(listeners).toBe(1)
  await t.redis[kind === 'cluster' ? 'spublish' : 'publish'](t.stream, JSON.stringify(event('last', 1)))
  await until(t.arrived).toHaveLength(events.length + 1)
})
