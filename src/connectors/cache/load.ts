import { setTimeout as sleep } from 'node:timers/promises'
import { Calls } from '../../base/calls.js'
import { messageOf, Outage, WeirError } from '../../base/errors.js'
import { warnRarely } from '../../base/log.js'
import { checkFunction, checkOptions, parseDuration, badOption, type Duration } from '../../base/options.js'
import { NO_VERSION } from '../../records/row-label.js'
import { pack } from '../../values/any-value.js'
import { standing, versionNumber } from './floor.js'
import type { CacheStore, Lease, StandingFloor, Stored } from './store.js'

/** How long a key waits for a loader whose process has died. */
const LEASE_MS = 3000
/** A source that is behind a change is asked again until the change is this old. */
const CATCH_UP_MS = 1000
/** After an outage, reads go straight to their loaders for this long. */
const BYPASS_MS = 1000

export type Loader<T> = (call: {
  /** The version that the key's latest change had, if it was recent. Read the primary if a replica has less. */
  readonly minVersion: number | undefined
  /** Aborts at the timeout. */
  readonly signal: AbortSignal
}) => T | PromiseLike<T>

export interface LoadOptions<T> {
  /** How long the value may stay. */
  readonly ttl: Duration
  /** The version of a value that was found. Default: its field `version`. */
  readonly version?: (value: NonNullable<T>) => number | bigint | string | undefined
  /** For the loader, and for the wait while another process loads. Default: `'10s'`. */
  readonly timeout?: Duration
}

export interface Load {
  readonly loader: Loader<unknown>
  readonly ttlMs: number
  readonly timeoutMs: number
  readonly versionOf: (value: never) => unknown
}

export function loadOf<T>(loader: Loader<T>, options: Partial<LoadOptions<T>> = {}): Load {
  checkFunction('The second argument of getOrLoad()', loader)
  checkOptions('getOrLoad()', options, ['ttl', 'version', 'timeout'])
  const { ttl, timeout = '10s', version = (value) => (value as { version?: number }).version } = options
  checkFunction('version of getOrLoad()', version)
  const ttlMs = span('ttl of getOrLoad()', ttl)
  return { loader, ttlMs, timeoutMs: span('timeout of getOrLoad()', timeout), versionOf: version }
}

export function span(where: string, duration: unknown): number {
  const ms = parseDuration(where, duration)
  if (ms < 1 || ms > 1e14) throw badOption(where, 'from 1 ms up to 1,000,000 days', duration)
  return ms
}

/** Reads through the shared cache. What it gives has a time to live of 0 if it was not fit to store. */
export class ReadThrough {
  private bypassUntil = 0

  constructor(private readonly store: CacheStore) {}

  async fetch(key: string, load: Load): Promise<Stored> {
    const deadline = performance.now() + load.timeoutMs + LEASE_MS
    for (let wait = 2; ; wait = Math.min(wait * 2, 50)) {
      const claim =
        performance.now() < this.bypassUntil
          ? undefined
          : await this.unlessDown(this.store.claim(key, LEASE_MS))
      if (!claim) return { bytes: (await loaded(load, undefined)).bytes, ttlMs: 0 }
      if (claim.value) return claim.value
      if (claim.lease) return this.fill(claim.lease, load)
      if (performance.now() > deadline) {
        throw new Outage(
          'Other processes have been loading this key for longer than the timeout of getOrLoad().',
        )
      }
      await sleep(wait)
    }
  }

  private async fill(lease: Lease, load: Load): Promise<Stored> {
    // If it fails, the lease ends and nothing is stored.
    const renewal = setInterval(() => void lease.renew().catch(() => {}), LEASE_MS / 3)
    try {
      const value = await loaded(load, lease.floor).catch(async (error: unknown) => {
        await lease.release().catch(() => {})
        throw error
      })
      const stored = await this.unlessDown(lease.release(value.ttlMs > 0 ? value : undefined))
      return stored ? value : { bytes: value.bytes, ttlMs: 0 }
    } finally {
      clearInterval(renewal)
    }
  }

  private unlessDown<T>(call: Promise<T>): Promise<T | undefined> {
    return call.catch((error: unknown) => {
      if (!(error instanceof Outage)) throw error
      this.bypassUntil = performance.now() + BYPASS_MS
      return void warnRarely(`reads go past the cache for now: ${error.message}`, 'cache bypass')
    })
  }
}

/** The loader's value, and how long it may be stored. */
async function loaded(load: Load, floor: StandingFloor | undefined): Promise<Stored> {
  const patience = performance.now() + CATCH_UP_MS - (floor?.ageMs ?? 0)
  const minVersion = floor?.version === NO_VERSION ? undefined : floor?.version
  const calls = new Calls(load.timeoutMs, new AbortController().signal)
  for (let wait = 10; ; wait *= 2) {
    const value = await calls.make(({ signal }) => load.loader({ minVersion, signal }))
    const found = value !== undefined && value !== null
    const verdict = standing(floor, found, found ? versionNumber(load.versionOf(value as never)) : NO_VERSION)
    const left = patience - performance.now()
    if (verdict === 'behind' && left > 0) {
      await sleep(Math.min(wait, left))
      continue
    }
    if (verdict === 'behind') {
      warnRarely(
        "a loader of getOrLoad() is behind its key's latest change, so what it gives is not cached. " +
          'Its source may lag, or the option version may give the version of another row.',
      )
    }
    const ttlMs = {
      current: load.ttlMs,
      unknown: Math.min(load.ttlMs, floor?.leftMs ?? 0),
      behind: 0,
      ahead: 0,
    }
    return { bytes: packed(value), ttlMs: ttlMs[verdict] }
  }
}

function packed(value: unknown): Buffer {
  try {
    return pack(value)
  } catch (error) {
    const reason = messageOf(error).replace(/^.*?: /, '')
    throw new WeirError(`A loader of getOrLoad() must return plain data, but ${reason}.`)
  }
}
