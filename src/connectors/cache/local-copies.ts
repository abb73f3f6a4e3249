import { messageOf } from '../../base/errors.js'
import { warnRarely } from '../../base/log.js'
import type { CacheStore, Stored } from './store.js'

/** Roughly what an entry takes beside its key and value. */
const OVERHEAD_BYTES = 250
const RETRY_MS = 1000

/** Values kept in this process, only for as long as it is sure to hear of their invalidation. */
export class LocalCopies {
  /** Least recently used first. */
  private readonly copies = new Map<string, { bytes: Buffer; end: number }>()
  /** Keys that are being fetched, and that have not been invalidated since that began. */
  private readonly expected = new Set<string>()
  private size = 0
  private listening = false
  private nextTry = 0

  constructor(
    private readonly store: CacheStore,
    private readonly mostBytes: number,
  ) {}

  get(key: string): Buffer | undefined {
    const copy = this.copies.get(key)
    if (!copy) return undefined
    if (copy.end <= performance.now()) return void this.remove(key)
    this.copies.delete(key)
    this.copies.set(key, copy)
    return copy.bytes
  }

  /** Keeps what `fetch` gives, unless it is invalidated meanwhile. One call for each key at a time. */
  async keep(key: string, fetch: () => Promise<Stored>): Promise<Stored> {
    if (this.listening) this.expected.add(key)
    else this.listen()
    // The time to live may have been read at any moment from now on.
    const startedAt = performance.now()
    try {
      const value = await fetch()
      if (this.expected.has(key) && value.ttlMs > 0) this.add(key, value.bytes, startedAt + value.ttlMs)
      return value
    } finally {
      this.expected.delete(key)
    }
  }

  invalidated(keys: readonly string[]): void {
    for (const key of keys) {
      this.expected.delete(key)
      this.remove(key)
    }
  }

  lost(): void {
    this.listening = false
    this.expected.clear()
    this.copies.clear()
    this.size = 0
  }

  private listen(): void {
    if (performance.now() < this.nextTry || !this.store.listen) return
    this.nextTry = Infinity
    let lost = false
    const invalidated = (keys: readonly string[]): void => this.invalidated(keys)
    void this.store
      .listen({ invalidated, lost: () => ((lost = true), this.lost()) })
      .then(
        () => (this.listening = !lost),
        (error) => warnRarely(`the cache keeps no copies in this process for now: ${messageOf(error)}`),
      )
      .finally(() => (this.nextTry = performance.now() + RETRY_MS))
  }

  private add(key: string, bytes: Buffer, end: number): void {
    this.remove(key)
    if (sizeOf(key, bytes) > this.mostBytes) return
    // A copy, as a slice would keep the whole of its pool alive.
    this.copies.set(key, { bytes: Buffer.from(new Uint8Array(bytes).buffer), end })
    this.size += sizeOf(key, bytes)
    if (this.size <= this.mostBytes) return
    for (const oldest of this.copies.keys()) {
      this.remove(oldest)
      if (this.size <= this.mostBytes) return
    }
  }

  private remove(key: string): void {
    const copy = this.copies.get(key)
    if (copy) this.size -= sizeOf(key, copy.bytes)
    this.copies.delete(key)
  }
}

function sizeOf(key: string, bytes: Buffer): number {
  return OVERHEAD_BYTES + 2 * key.length + bytes.length
}
