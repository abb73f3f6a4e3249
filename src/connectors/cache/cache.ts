import { WeirError } from '../../base/errors.js'
import { badOption, checkOptions, wholeNumber, type Duration } from '../../base/options.js'
import { checkedKey } from '../../declarations/keys.js'
import { checkName } from '../../declarations/topic.js'
import { unpack } from '../../values/any-value.js'
import { versionNumber } from './floor.js'
import { loadOf, ReadThrough, span, type Load, type Loader, type LoadOptions } from './load.js'
import { LocalCopies } from './local-copies.js'
import { memoryStore, openStore } from './open-store.js'
import type { CacheStore, Invalidation, Stored } from './store.js'

/** Redis serves nobody else while it works on a batch. */
const BATCH_KEYS = 500

export interface CacheOptions {
  /** This region's Redis. Default: WEIR_REDIS, and without that the embedded cache. */
  readonly url?: string
  /** Which of the embedded caches. Default: WEIR_REGION. */
  readonly region?: string
  /** Megabytes of values to keep in this process as well. Default: none. */
  readonly localMemory?: number
  /** How long an invalidation guards its key against old versions. Default: `'1m'`. */
  readonly floor?: Duration
}

/** What happened to a row. */
export interface Changed {
  readonly version?: number | bigint | undefined
  readonly deleted?: boolean
}

interface Opened {
  readonly store: CacheStore
  readonly reads: ReadThrough
  readonly copies: LocalCopies | undefined
}

/** A region's cache. It connects when it is first used. */
export class Cache {
  readonly #floorMs: number
  readonly #localBytes: number
  readonly #openStore: () => CacheStore
  #opened: Opened | undefined
  #closed = false
  /** For each key, its latest fetch, and whether that has yet to start. */
  readonly #fetches = new Map<string, { waiting: boolean; value: Promise<Stored> }>()
  #batch: { readonly keys: Invalidation[]; readonly sent: Promise<void> } | undefined

  constructor(options?: CacheOptions)
  /** @internal */
  constructor(options: CacheOptions, store: CacheStore)
  constructor(options: CacheOptions = {}, store?: CacheStore) {
    // A URL in place of the options must not be quoted.
    if (typeof options === 'string')
      throw new WeirError('new Cache() takes options, as in new Cache({ url }).')
    checkOptions('new Cache()', options, ['url', 'region', 'localMemory', 'floor'])
    const { url, region, localMemory = 0, floor = '1m' } = options
    if (url !== undefined && typeof url !== 'string')
      throw badOption('url of new Cache()', 'a string', typeof url)
    if (region !== undefined) checkName('region of new Cache()', region, 50)
    this.#localBytes = wholeNumber('localMemory of new Cache(), in megabytes,', localMemory, 0) * 2 ** 20
    this.#floorMs = span('floor of new Cache()', floor)
    this.#openStore = () => store ?? openStore(url, region)
  }

  /** The key's value: from the cache, or else from `loader`, which is then stored unless it may be stale. */
  async getOrLoad<T>(key: string, loader: Loader<T>, options: LoadOptions<T>): Promise<T> {
    const name = cacheKey(key)
    const load = loadOf(loader, options)
    return unpack(this.open().copies?.get(name) ?? (await this.#fetch(name, load)).bytes) as T
  }

  /** Deletes keys, as the operator `invalidate` does. Throws `Outage` if Redis cannot. */
  async invalidate(keys: string | readonly string[], changed: Changed = {}): Promise<void> {
    checkOptions("the cache's invalidate()", changed, ['version', 'deleted'])
    const floor = { epoch: 0, version: versionNumber(changed.version), gone: changed.deleted === true }
    await this.send([keys].flat().map((key) => ({ key: cacheKey(key), floor })))
  }

  /** Lets the process end. */
  async close(): Promise<void> {
    await this.#batch?.sent.catch(() => {})
    if (this.#closed) return
    this.#closed = true
    await this.#opened?.store.close()
  }

  /** @internal Throws if the settings name no cache that may be used. */
  open(): Opened {
    if (this.#closed) throw new WeirError('The cache has been closed.')
    if (this.#opened) return this.#opened
    const store = this.#openStore()
    const copies = this.#localBytes > 0 ? new LocalCopies(store, this.#localBytes) : undefined
    return (this.#opened = { store, reads: new ReadThrough(store), copies })
  }

  /** @internal */
  async send(invalidations: readonly Invalidation[]): Promise<void> {
    const batches: Promise<void>[] = []
    for (const one of invalidations) {
      const sent = this.#enqueue(one)
      if (sent !== batches.at(-1)) batches.push(sent)
    }
    await Promise.all(batches)
  }

  /** All that is enqueued in one turn of the event loop goes out together. */
  #enqueue(invalidation: Invalidation): Promise<void> {
    if (!this.#batch || this.#batch.keys.length === BATCH_KEYS) {
      const { store, copies } = this.open()
      const keys: Invalidation[] = []
      const sent = new Promise((resolve) => setImmediate(resolve)).then(async () => {
        if (this.#batch?.keys === keys) this.#batch = undefined
        await store.invalidate(keys, this.#floorMs)
        copies?.invalidated(keys.map(({ key }) => key))
      })
      this.#batch = { keys, sent }
    }
    this.#batch.keys.push(invalidation)
    return this.#batch.sent
  }

  /** Callers share only a fetch that has yet to start: one under way may be older than an invalidation. */
  #fetch(key: string, load: Load): Promise<Stored> {
    const last = this.#fetches.get(key)
    if (last?.waiting) return last.value
    const { reads, copies } = this.open()
    const start = (): Promise<Stored> => {
      next.waiting = false
      return copies ? copies.keep(key, () => reads.fetch(key, load)) : reads.fetch(key, load)
    }
    const forget = (): void => void (this.#fetches.get(key) === next && this.#fetches.delete(key))
    const next = { waiting: true, value: Promise.resolve(last?.value).then(start, start).finally(forget) }
    this.#fetches.set(key, next)
    return next.value
  }
}

/** A cache for tests, in this process's memory. */
export function memoryCache(options: Pick<CacheOptions, 'floor'> = {}): Cache {
  return new Cache(options, memoryStore())
}

export function cacheKey(key: unknown): string {
  return checkedKey('A key of the cache', key)
}
