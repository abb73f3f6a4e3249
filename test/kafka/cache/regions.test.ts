import { readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { Cache } from 'weir-streams/cache'
import { menus } from '../../../schemas/topics.js'
import { seeded } from '../../../scripts/orders.js'
import { RedisLink } from '../../../src/connectors/redis/connect.js'
import { HOUR } from '../../cache/contract.js'
import { startRedis } from '../../services/redis.js'
import { connect, eventually } from '../../support/connection.js'
import { makeProject, ROOT } from '../../support/project.js'

const KEYS = Array.from({ length: 60 }, (_, at) => `r${at}`)
const menu = (key, version) => ({ event_id: `${key}/${version}`, key, version, prices_cents: {} })

const GUARDED = {
  job: readFileSync(join(ROOT, 'jobs/menu-cache.ts'), 'utf8').replace("name: '", "name: '@@"),
  reader(url) {
    const cache = new Cache({ url })
    onTestFinished(() => cache.close())
    return (key, load) => cache.getOrLoad(`menu:${key}`, load, { ...HOUR, timeout: '2m' })
  },
}

const PLAIN = {
  job: `
    import { Redis } from 'ioredis'
    import { effect, job } from 'weir-streams'
    import { menus } from '../schemas/topics.js'
    const redis = new Redis(process.env.WEIR_REDIS, { lazyConnect: true }).on('error', () => {})
    const run = ({ menus }) => menus.pipe(effect(({ key }) => redis.del('menu:' + key), { retry: { attempts: Infinity } }))
    export default job({ name: '@@menu-cache', from: { menus }, perRegion: true, run })`,
  reader(url) {
    const link = new RedisLink({ url })
    onTestFinished(() => link.close())
    return async (key, load) => {
      const cached = await link.use((redis) => redis.get(`menu:${key}`)).catch(() => null)
      if (cached) return JSON.parse(cached)
      const value = await load()
      await link.use((redis) => redis.set(`menu:${key}`, JSON.stringify(value), 'EX', 3600)).catch(() => {})
      return value
    }
  },
}

function projectWith(job) {
  const project = makeProject({ kafka: true, files: { 'jobs/menu-cache.ts': job } })
  rmSync(join(project.dir, 'jobs/order-status.ts'))
  symlinkSync(join(ROOT, 'node_modules/ioredis'), join(project.dir, 'node_modules/ioredis'))
  return project
}

/** Runs the race, and returns the old versions that regions serve once they have caught up. */
async function staleAfterRace({ job, reader }) {
  const project = projectWith(job)
  const { create, send } = await connect(project, { menus })
  await create({ menus: 3 })
  const regions = await Promise.all(
    ['eu', 'us', 'asia'].map(async (name) => {
      const server = await startRedis()
      onTestFinished(server.stop)
      const args = ['run', project.name('menu-cache'), '--region', name, '--json']
      const run = (...more) => project.start([...args, ...more], { env: { WEIR_REDIS: server.url } })
      return { name, server, run, runner: run(), read: reader(server.url) }
    }),
  )
  const random = seeded(1)
  const database = new Map(KEYS.map((key) => [key, menu(key, 1)]))
  const write = (keys) => {
    for (const key of keys) database.set(key, menu(key, database.get(key).version + 1))
    return send(keys.map((key) => ({ topic: 'menus', value: database.get(key) })))
  }
  /** Resolves once a change that is published now has reached these regions' servers. */
  const reaches = async (some) => {
    for (const { server } of some) await server.call('set', 'menu:probe', 1)
    await send([{ topic: 'menus', value: menu('probe', 1) }])
    for (const { server } of some)
      await eventually(async () => expect(await server.call('exists', 'menu:probe')).toBe(0))
  }
  const churn = async () => {
    for (let round = 0; round < 10; round++)
      await write(KEYS.filter(() => random() < 0.5)).then(() => sleep(40))
  }

  let reading = true
  let delay = () => sleep(random() * 50)
  let loading = 0
  const readers = regions.flatMap(({ read }) =>
    Array.from({ length: 4 }, async () => {
      while (reading) {
        const key = KEYS[Math.floor(random() * KEYS.length)]
        await read(key, async () => {
          const value = database.get(key)
          await delay()
          return value
        })
        await sleep(5)
      }
    }),
  )
  onTestFinished(() => void (reading = false))

  await reaches(regions)
  await churn()
  await regions[2].server.halt()
  await churn()
  await reaches(regions.slice(0, 2))
  await regions[2].server.restart()
  await churn()

  // The last race is certain: loads that began before the last write end after its invalidation.
  let release
  const released = new Promise((resolve) => (release = resolve))
  delay = () => (loading++, released)
  await write(KEYS)
  await eventually(() => expect(loading).toBeGreaterThan(0))
  await write(KEYS)
  await Promise.all(
    regions.map(async ({ runner, run }) => {
      for (const { code, lines, stderr } of [await runner.stop(), await run('--until-idle').done]) {
        expect(code, stderr).toBe(0)
        for (const line of lines) expect(line.deadLettered).toBe(0)
      }
    }),
  )
  reading = false
  release()
  await Promise.all(readers)

  const stale: string[] = []
  for (const { name, read } of regions) {
    for (const [key, latest] of database) {
      const { version } = await read(key, () => latest)
      if (version !== latest.version) stale.push(`${name} has version ${version} of ${key}`)
      await read(key, () => expect.unreachable(`${name} does not cache ${key}`))
    }
  }
  return stale
}

test('once it has caught up, no region serves an old version', async () => {
  expect(await staleAfterRace(GUARDED)).toEqual([])
})

test('with a plain delete, the same race leaves old versions', async () => {
  expect(await staleAfterRace(PLAIN)).not.toEqual([])
})

test("a rewind of the table's owner, or of the job itself, invalidates", async () => {
  const project = projectWith(`
    import { foldInto, job, table } from 'weir-streams'
    import { Cache, invalidate } from 'weir-streams/cache'
    import { MenuPublished } from '../schemas/index.js'
    import { menus } from '../schemas/topics.js'
    const rows = table('@@rows', MenuPublished)
    export const owner = job({ name: '@@owner', from: { menus },
      run: ({ menus }) => menus.pipe(foldInto(rows, (_, { value }) => value)) })
    export const evict = job({ name: '@@evict', from: { rows }, perRegion: true, inject: { cache: Cache },
      run: ({ rows }, { cache }) => rows.pipe(invalidate(cache, ({ key, value }) => [key, value?.event_id])) })`)
  const server = await startRedis()
  onTestFinished(server.stop)
  const cache = new Cache({ url: server.url })
  onTestFinished(() => cache.close())
  const { create, send } = await connect(project, { menus })
  await create({ menus: 1 })
  const env = { WEIR_REDIS: server.url, WEIR_REGION: 'eu' }
  const weir = (command, name, ...more) => project.ok([command, project.name(name), ...more], { env })
  const fill = (keys) => Promise.all(keys.map((key) => server.call('set', key, 1)))

  await send([{ topic: 'menus', value: menu('a', 1) }])
  await weir('run', 'owner', '--until-idle')
  await weir('snapshot', 'owner', 'early')
  await send([menu('a', 2), menu('b', 1)].map((value) => ({ topic: 'menus', value })))
  await weir('run', 'owner', '--until-idle')
  await weir('run', 'evict', '--until-idle')

  const keys = ['a', 'a/1', 'a/2', 'b', 'b/1']
  await fill(keys)
  await weir('rewind', 'owner', '--to', 'early', '--yes')
  await weir('run', 'evict', '--until-idle')
  expect(await server.call('exists', ...keys)).toBe(0)
  for (const version of [2, 1, 3]) await cache.getOrLoad('a', () => menu('a', version), HOUR)
  expect(await cache.getOrLoad('a', () => undefined, HOUR)).toEqual(menu('a', 1))

  await fill(keys)
  await weir('rewind', 'evict', '--to', 'start', '--yes', '--no-resend')
  await weir('run', 'evict', '--until-idle')
  expect(await server.call('exists', ...keys)).toBe(0)

  const { code, stderr } = await project.weir(['run', project.name('evict')], {
    env: { ...env, WEIR_REDIS: '' },
  })
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('Set WEIR_REDIS') })
})
