import { randomInt } from 'node:crypto'

const FIRST_BITS = 4
/** So that nobody can choose keys that collide. */
const SEED = randomInt(2 ** 31)

interface Entry<Value> {
  readonly key: string
  readonly hash: number
  value: Value
  next: Entry<Value> | undefined
}

/**
 * A map, in no order, for keys that come and go quickly. A `Map` makes new tables as it is used, each of which the
 * last one points to, so that what they once held outlives the young generation's collections.
 */
export class KeyMap<Value> {
  size = 0
  private shift = 32 - FIRST_BITS
  private buckets = bucketsOf<Value>(FIRST_BITS)

  get(key: string): Value | undefined {
    return this.size === 0 ? undefined : this.entryOf(key, hashOf(key))?.value
  }

  set(key: string, value: Value): void {
    const hash = hashOf(key)
    const known = this.entryOf(key, hash)
    if (known) return void (known.value = value)
    this.link({ key, hash, value, next: undefined })
    if (++this.size > this.buckets.length) this.resize(33 - this.shift)
  }

  delete(key: string): void {
    const hash = hashOf(key)
    const entry = this.entryOf(key, hash)
    if (!entry) return
    const { buckets } = this
    let before = buckets[hash >>> this.shift]!
    if (before === entry) buckets[hash >>> this.shift] = entry.next
    else {
      while (before.next !== entry) before = before.next!
      before.next = entry.next
    }
    entry.next = undefined
    if (--this.size === 0 && buckets.length > 2 ** 16) this.resize(FIRST_BITS)
  }

  keys(): string[] {
    return this.entries().map(({ key }) => key)
  }

  private entries(): Entry<Value>[] {
    const all: Entry<Value>[] = []
    for (let entry of this.buckets) for (; entry; entry = entry.next) all.push(entry)
    return all
  }

  private entryOf(key: string, hash: number): Entry<Value> | undefined {
    let entry = this.buckets[hash >>> this.shift]
    while (entry && (entry.hash !== hash || entry.key !== key)) entry = entry.next
    return entry
  }

  private link(entry: Entry<Value>): void {
    entry.next = this.buckets[entry.hash >>> this.shift]
    this.buckets[entry.hash >>> this.shift] = entry
  }

  private resize(bits: number): void {
    const entries = this.entries()
    this.shift = 32 - bits
    this.buckets = bucketsOf(bits)
    for (const entry of entries) this.link(entry)
  }
}

function bucketsOf<Value>(bits: number): (Entry<Value> | undefined)[] {
  return new Array<Entry<Value> | undefined>(2 ** bits).fill(undefined)
}

let lastKey = ''
let lastHash = 0

/** Mostly one key is asked about several times in a row. */
function hashOf(key: string): number {
  if (key === lastKey) return lastHash
  let hash = SEED
  for (let at = 0; at < key.length; at++) {
    hash = Math.imul(hash ^ key.charCodeAt(at), 0x9e3779b1)
    hash ^= hash >>> 15
  }
  lastKey = key
  return (lastHash = Math.imul(hash, 0x85ebca6b))
}
