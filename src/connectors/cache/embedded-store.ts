import { randomUUID } from 'node:crypto'
import { isBelow } from './floor.js'
import type { CacheStore, Floor, Invalidation, Lease, Stored } from './store.js'

/** All that is known of a key. Each part ends at its own time. */
export interface Entry {
  value?: { base64: string; end: number }
  floor?: Floor & { since: number; end: number }
  lease?: { holder: string; spoilt: boolean; end: number }
}

/** Where entries are kept. `get` and `put` are called only inside `write`, which is atomic and may run twice. */
export interface Entries {
  write<T>(change: () => T): Promise<T>
  get(key: string): Entry | undefined
  put(key: string, entry: Entry | undefined): void
  all(): Iterable<[string, Entry]>
  close(): Promise<void>
}

const SWEEP_EVERY_MS = 60_000
const MOST_SWEPT = 500

/** A region's cache without Redis. */
export class EmbeddedStore implements CacheStore {
  private entries: Promise<Entries> | undefined
  private sweptAt = -Infinity

  constructor(private readonly open: () => Promise<Entries>) {}

  claim(key: string, leaseMs: number): Promise<{ value?: Stored; lease?: Lease }> {
    return this.write((entries, now) => {
      const entry = alive(entries.get(key), now)
      const { value, floor } = entry
      if (value) return { value: { bytes: Buffer.from(value.base64, 'base64'), ttlMs: value.end - now } }
      if (entry.lease) return {}
      const holder = randomUUID()
      entries.put(key, { ...entry, lease: { holder, spoilt: false, end: now + leaseMs } })
      const lease: Lease = {
        floor: floor && {
          version: floor.version,
          gone: floor.gone,
          ageMs: now - floor.since,
          leftMs: floor.end - now,
        },
        renew: () => this.hold(key, holder, leaseMs),
        release: (stored) => this.hold(key, holder, 0, stored),
      }
      return { lease }
    })
  }

  invalidate(batch: readonly Invalidation[], floorMs: number): Promise<void> {
    return this.write((entries, now) => {
      for (const { key, floor } of batch) {
        const { floor: known, lease } = alive(entries.get(key), now)
        entries.put(key, {
          floor: known && isBelow(floor, known) ? known : { ...floor, since: now, end: now + floorMs },
          ...(lease && { lease: { ...lease, spoilt: true } }),
        })
      }
    })
  }

  async close(): Promise<void> {
    await (await this.entries?.catch(() => undefined))?.close()
  }

  private hold(key: string, holder: string, ms: number, stored?: Stored): Promise<boolean> {
    return this.write((entries, now) => {
      const { lease, ...entry } = alive(entries.get(key), now)
      if (lease?.holder !== holder) return false
      const stores = stored !== undefined && !lease.spoilt
      if (stores) entry.value = { base64: stored.bytes.toString('base64'), end: now + stored.ttlMs }
      entries.put(key, { ...entry, ...(ms > 0 && { lease: { ...lease, end: now + ms } }) })
      return stores
    })
  }

  private async write<T>(change: (entries: Entries, now: number) => T): Promise<T> {
    const entries = await (this.entries ??= this.open())
    if (Date.now() - this.sweptAt > SWEEP_EVERY_MS) {
      this.sweptAt = Date.now()
      while (await entries.write(() => sweep(entries, Date.now())));
    }
    return entries.write(() => change(entries, Date.now()))
  }
}

function alive(entry: Entry = {}, now: number): Entry {
  return Object.fromEntries(Object.entries<{ end: number }>({ ...entry }).filter(([, { end }]) => end > now))
}

/** Removes some entries that have ended. Returns whether there may be more. */
function sweep(entries: Entries, now: number): boolean {
  const ended = (entry: Entry | undefined): boolean => Object.keys(alive(entry, now)).length === 0
  let swept = 0
  for (const [key, entry] of entries.all()) {
    // Read again, so that the write notices if another process changes it.
    if (!ended(entry) || !ended(entries.get(key))) continue
    entries.put(key, undefined)
    if (++swept === MOST_SWEPT) return true
  }
  return false
}
