import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { Cache, memoryCache } from 'weir-streams/cache'
import { EmbeddedStore } from '../../src/connectors/cache/embedded-store.js'
import { LocalCopies } from '../../src/connectors/cache/local-copies.js'
import { openStore } from '../../src/connectors/cache/open-store.js'
import { redisUrl } from '../../src/connectors/redis/address.js'
import { cacheContract, heldLoader, HOUR } from './contract.js'

const data = mkdtempSync(join(tmpdir(), 'weir-cache-'))
Object.assign(process.env, { WEIR_DATA: data, WEIR_BROKERS: '', WEIR_REDIS: '' })
afterAll(() => rmSync(data, { recursive: true, force: true }))

cacheContract(() => openStore(undefined, 'eu'))

test('each region has a cache of its own', async () => {
  const caches = ['eu', 'us'].map((region) => new Cache({ region }))
  for (const [at, cache] of caches.entries()) expect(await cache.getOrLoad('k', () => at, HOUR)).toBe(at)
  await Promise.all(caches.map((cache) => cache.close()))
})

test.each([
  ['NODE_ENV', 'production'],
  ['WEIR_BROKERS', '127.0.0.1:1'],
])('it does not stand in for Redis under %s', async (name, value) => {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
  await expect(new Cache().getOrLoad('k', () => 1, HOUR)).rejects.toThrow('Set WEIR_REDIS')
})

test('WEIR_REDIS may have the quotes that an env file leaves in it', () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('WEIR_REDIS', '"redis://127.0.0.1:6379"\r')
  expect(redisUrl()).toBe('redis://127.0.0.1:6379')
  vi.stubEnv('WEIR_REDIS', '""')
  vi.stubEnv('WEIR_BROKERS', '""')
  expect(openStore(undefined, 'eu')).toBeInstanceOf(EmbeddedStore)
})

test('bad arguments are refused, and no password is shown', async () => {
  const cache = memoryCache()
  await expect(cache.getOrLoad('k', () => 1)).rejects.toThrow('ttl of getOrLoad() must be a duration')
  await expect(cache.getOrLoad('k', () => 1, { ttl: '0s' })).rejects.toThrow('from 1 ms')
  await expect(cache.getOrLoad('', () => 1, HOUR)).rejects.toThrow('non-empty string')
  await expect(cache.invalidate('k'.repeat(2000))).rejects.toThrow('limit of 1500 bytes')
  for (const url of [
    'http://:s3cret@127.0.0.1',
    'redis://:s3cret#@127.0.0.1',
    'redis://:s3cret%@127.0.0.1',
  ]) {
    await expect(new Cache({ url }).invalidate('k')).rejects.toThrow(/^(?!.*s3cret).*is not a URL/)
  }
})

test('a source that is behind a change is asked again', async () => {
  const cache = memoryCache()
  await cache.invalidate('k', { version: 3 })
  let version = 0
  expect(await cache.getOrLoad('k', () => ({ version: ++version }), HOUR)).toEqual({ version: 3 })
})

test('a slow loader keeps its lease', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] })
  onTestFinished(() => void vi.useRealTimers())
  const cache = memoryCache()
  const slow = heldLoader()
  const value = cache.getOrLoad('k', slow.load, HOUR)
  await slow.began
  await vi.advanceTimersByTimeAsync(8000)
  slow.finish('slow')
  await value
  expect(await cache.getOrLoad('k', () => 'again', HOUR)).toBe('slow')
})

test('copies in the process are bounded, end with their time to live, and lose no race', async () => {
  const value = (ttlMs = 60_000) => ({ bytes: Buffer.alloc(1000), ttlMs })
  const copies = new LocalCopies({ listen: () => Promise.resolve() }, 3000)
  const kept = () => ['a', 'b', 'c'].filter((key) => copies.get(key))
  await copies.keep('a', async () => value())
  expect(kept()).toEqual([])
  for (const key of 'abc') await copies.keep(key, async () => value())
  expect(kept()).toEqual(['b', 'c'])
  await copies.keep('b', async () => value(1e-6))
  await copies.keep('a', async () => (copies.invalidated(['a']), value()))
  expect(kept()).toEqual(['c'])
  await copies.keep('a', async () => (copies.lost(), value()))
  expect(kept()).toEqual([])
})
