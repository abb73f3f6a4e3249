import { join } from 'node:path'
import { Fatal } from '../../base/errors.js'
import { log } from '../../base/log.js'
import { variable } from '../../base/variables.js'
import { redisUrl } from '../redis/address.js'
import { EmbeddedStore, type Entries, type Entry } from './embedded-store.js'
import { RedisStore } from './redis-store.js'
import type { CacheStore } from './store.js'

/** Before every key in lmdb: the format's version. */
const PREFIX = '1:'
const PAST_PREFIX = '1;'

/** Redis if one is named, and otherwise the embedded cache. Nothing is opened until it is used. */
export function openStore(url: string | undefined, region: string | undefined): CacheStore {
  const named = redisUrl(url)
  if (named) return new RedisStore(named)
  if (process.env.NODE_ENV === 'production') throw noFallback('under NODE_ENV=production')
  if (variable('WEIR_BROKERS')) throw noFallback('on Kafka')
  return new EmbeddedStore(() => onDisk(region))
}

export function memoryStore(): CacheStore {
  const map = new Map<string, Entry>()
  const entries: Entries = {
    write: (change) => Promise.resolve().then(change),
    get: (key) => map.get(key),
    put: (key, entry) => void (entry ? map.set(key, entry) : map.delete(key)),
    all: () => map,
    close: () => Promise.resolve(),
  }
  return new EmbeddedStore(() => Promise.resolve(entries))
}

async function onDisk(region: string | undefined): Promise<Entries> {
  const settings = await (await import('../../project/settings.js')).loadSettings()
  if (settings.kafka) throw noFallback('on Kafka')
  const name = region ?? settings.region
  const folder = join(settings.dataDir, name === undefined ? 'cache' : `cache.${name}`)
  log.info(`WEIR_REDIS is not set: using the embedded cache${name === undefined ? '' : ` of ${name}`}`)
  const store = new (await import('../../engines/embedded/store.js')).Store(folder)
  return {
    write: (change) => store.write(change),
    get: (key) => store.get(PREFIX + key),
    put: (key, entry) => (entry ? store.put(PREFIX + key, entry) : store.putBytes(PREFIX + key, undefined)),
    *all() {
      for (const { key, value } of store.range<string>(PREFIX, PAST_PREFIX))
        yield [key.slice(PREFIX.length), JSON.parse(value.toString()) as Entry]
    },
    close: () => store.close(),
  }
}

function noFallback(where: string): Fatal {
  return new Fatal(
    `WEIR_REDIS is not set, and ${where} Weir does not fall back to its embedded cache, which other machines ` +
      "cannot see. Set WEIR_REDIS to this region's Redis, as in redis://localhost:6379.",
  )
}
