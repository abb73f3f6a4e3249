import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { Cache } from 'weir-streams/cache'

export const HOUR = { ttl: '1h' } as const
const unexpected = () => expect.unreachable('the value should have been cached')

/** A loader that has begun once `began` resolves, and that returns when it is told to. */
export function heldLoader() {
  let begin, finish
  const began = new Promise((resolve) => (begin = resolve))
  const result = new Promise((resolve) => (finish = resolve))
  return { began, finish, load: () => (begin(), result) }
}

/** `storeOf` gives a handle of its own on one shared store, as another process would have. */
export function cacheContract(storeOf) {
  const check = (name, run) =>
    test.concurrent(name, async ({ onTestFinished }) => {
      const open = (options = {}) => {
        const cache = new Cache(options, storeOf())
        onTestFinished(() => cache.close())
        return cache
      }
      await run({ open, key: randomUUID(), a: open(), b: open() })
    })

  check('stores any plain data, and "not found", until it is invalidated', async ({ a, b, key }) => {
    const values = [
      undefined,
      null,
      0,
      '',
      2n ** 70n,
      Buffer.from([0, 255]),
      { at: new Date(5), in: new Map([[1, 2]]) },
    ]
    for (const [at, value] of values.entries()) {
      expect(await a.getOrLoad(key + at, () => value, HOUR)).toEqual(value)
      expect(await b.getOrLoad(key + at, unexpected, HOUR)).toEqual(value)
    }
    await b.invalidate(values.map((_, at) => key + at))
    for (const at of values.keys()) expect(await a.getOrLoad(key + at, () => 'new', HOUR)).toBe('new')
  })

  check('takes keys of any shape, and more than fit one batch', async ({ a, key }) => {
    const odd = ['{a}', 'a', '{a}b', 'a{}b', 'a}b', 'a{b', '}{', '{{a}}', 'a}{b}', 'ключ \0\r\n"*'].map(
      (text) => text + key,
    )
    for (const name of odd) await a.getOrLoad(name, () => name, HOUR)
    for (const name of odd) expect(await a.getOrLoad(name, unexpected, HOUR)).toBe(name)
    await a.invalidate([...Array.from({ length: 600 }, (_, at) => key + at), ...odd])
    for (const name of odd) expect(await a.getOrLoad(name, () => 2, HOUR)).toBe(2)
  })

  check('a value ends with its time to live', async ({ a, key }) => {
    await a.getOrLoad(key, () => 1, { ttl: '20ms' })
    await sleep(40)
    expect(await a.getOrLoad(key, () => 2, HOUR)).toBe(2)
  })

  check('loads once for many callers, and gives each its own copy', async ({ a, b, key }) => {
    const load = vi.fn(() => sleep(30, { list: [] }))
    const values = await Promise.all([a, b, a, b, a, b].map((cache) => cache.getOrLoad(key, load, HOUR)))
    expect(load).toHaveBeenCalledOnce()
    expect(new Set(values.map(({ list }) => list)).size).toBe(6)
  })

  check(
    'a load that an invalidation passes is neither stored nor given to later callers',
    async ({ a, b, key }) => {
      const slow = heldLoader()
      const early = a.getOrLoad(key, slow.load, HOUR)
      await slow.began
      await b.invalidate(key)
      const load = vi.fn(() => 'new')
      const later = [a, b].map((cache) => cache.getOrLoad(key, load, HOUR))
      await sleep(30)
      expect(load).not.toHaveBeenCalled()
      slow.finish('old')
      expect(await Promise.all([early, ...later])).toEqual(['old', 'new', 'new'])
      expect(load).toHaveBeenCalledOnce()
    },
  )

  check('nor is it stored if the floor ends before the load does', async ({ a, open, key }) => {
    const slow = heldLoader()
    const early = a.getOrLoad(key, slow.load, HOUR)
    await slow.began
    await open({ floor: '1ms' }).invalidate(key, { version: 2 })
    await sleep(20)
    slow.finish({ version: 1 })
    await early
    expect(await a.getOrLoad(key, () => ({ version: 2 }), HOUR)).toEqual({ version: 2 })
  })

  check('a replica that lags is never cached, whatever the order of the changes', async ({ a, key }) => {
    const latest = Number.MAX_SAFE_INTEGER - 2
    for (const version of [latest, latest - 1]) await a.invalidate(key, { version })
    expect(await a.getOrLoad(key, () => undefined, HOUR)).toBeUndefined()
    const replica = vi.fn(() => ({ version: BigInt(latest - 1) }))
    await a.getOrLoad(key, replica, HOUR)
    expect(replica).toHaveBeenLastCalledWith(expect.objectContaining({ minVersion: latest }))
    await a.getOrLoad(key, () => ({ seq: latest }), { ...HOUR, version: ({ seq }) => seq })
    expect(await a.getOrLoad(key, unexpected, HOUR)).toEqual({ seq: latest })
  })

  check(
    'a rewind or a delete lets the versions start again, and keeps the earlier ones out',
    async ({ a, key }) => {
      const floor = (epoch, version, gone = false) => ({ epoch, version, gone })
      const histories = [
        [floor(0, 9), floor(1, 2), floor(0, 9)],
        [floor(0, 9), floor(0, 10, true), floor(0, 2)],
      ]
      for (const [at, history] of histories.entries()) {
        await a.send(history.map((floor) => ({ key: key + at, floor })))
        await a.getOrLoad(key + at, () => ({ version: 9 }), HOUR)
        await a.getOrLoad(key + at, () => ({ version: 2 }), HOUR)
        expect(await a.getOrLoad(key + at, unexpected, HOUR)).toEqual({ version: 2 })
      }
    },
  )

  check('a deleted row is not cached again', async ({ a, key }) => {
    await a.invalidate(key, { deleted: true })
    await a.getOrLoad(key, () => ({ version: 3 }), HOUR)
    expect(await a.getOrLoad(key, () => null, HOUR)).toBeNull()
    expect(await a.getOrLoad(key, unexpected, HOUR)).toBeNull()
  })

  check('a value with no version stays no longer than the floor', async ({ open, key }) => {
    const cache = open({ floor: '1s' })
    await cache.invalidate(key, { version: 2 })
    await cache.getOrLoad(key, () => 'perhaps old', HOUR)
    await sleep(1050)
    await cache.getOrLoad(key, () => 'new', HOUR)
    expect(await cache.getOrLoad(key, unexpected, HOUR)).toBe('new')
  })

  check('a loader that throws or hangs stores nothing and frees the key', async ({ a, b, key }) => {
    await expect(a.getOrLoad(key, () => Promise.reject(new Error('no')), HOUR)).rejects.toThrow('no')
    await expect(a.getOrLoad(key, heldLoader().load, { ...HOUR, timeout: '20ms' })).rejects.toThrow('20 ms')
    await expect(a.getOrLoad(key, () => ({ run() {} }), HOUR)).rejects.toThrow('must return plain data')
    const { lease } = await b.open().store.claim(key, 1000)
    expect(lease).toBeDefined()
  })

  check('the lease of a dead holder passes on, and that holder stores nothing', async ({ a, b, key }) => {
    const { lease } = await a.open().store.claim(key, 50)
    const next = heldLoader()
    const value = b.getOrLoad(key, next.load, HOUR)
    await next.began
    expect(await lease.release({ bytes: Buffer.from([1]), ttlMs: 60_000 })).toBe(false)
    expect(await a.open().store.claim(key, 50)).toEqual({})
    next.finish('next')
    await value
    expect(await a.getOrLoad(key, unexpected, HOUR)).toBe('next')
  })
}
