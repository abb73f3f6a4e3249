import { VERSIONS, type Item } from '../operators/declarations.js'
import { Random } from '../random.js'
import type { Format } from './declarations.js'

/** How an input differs from the plain one. */
export interface OddCase {
  label: string
  format?: Format | 'json'
  /** Of the plain case's events. */
  share?: number
  /** Of each key. */
  versions?: number
  key?: (id: string) => string
  /** Which version comes in a key's nth place, both from 0. */
  order?: (place: number) => number
  more?: (random: Random) => object
  partitions?: number
  compression?: string
  delayMs?: number
}

const LINES = 16
const LONG_KEY = 'tenant/eu-west-1/'.repeat(14)

function lines(random: Random) {
  const line = (at: number) => ({
    id: `${random.id()}${random.id()}`.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    title: `Dish number ${random.below(1e6)} of the day`,
    price: Buffer.from([1 + random.below(100), random.below(256)]),
    note: [null, 'no onions, and ring twice', random.below(1000)][at % 3],
    shipped: at % 2 === 0 ? null : { at: 1.8e12 + random.below(1e9), due: 20_000 + random.below(365) },
    tags: { kitchen: random.id(), diet: 'vegan' },
  })
  return { lines: Array.from({ length: LINES }, (_, at) => line(at)) }
}

export const ODD_CASES: Record<string, OddCase> = {
  plain: { label: 'Plain' },
  nested: { label: '2 KB, nested, unions and logical types', format: 'nested', share: 0.2, more: lines },
  json: { label: 'JSON, checked by zod', format: 'json' },
  'long-keys': { label: 'Keys of 250 bytes', key: (id) => LONG_KEY.slice(0, 234) + id },
  'non-ascii': { label: 'Keys outside ASCII', key: (id) => `注文-é-${id}-🍜` },
  'hot-key': { label: 'One hot key', versions: Infinity },
  early: { label: 'Half of all events early', order: (place) => place ^ 1 },
  'more-keys': { label: 'Ten times the keys', versions: VERSIONS / 10 },
  'one-partition': { label: '1 partition', partitions: 1 },
  'many-partitions': { label: '96 partitions', partitions: 96 },
  ...Object.fromEntries(
    ['gzip', 'snappy', 'lz4', 'zstd'].map((compression) => [
      compression,
      { label: `Compressed, ${compression}`, compression },
    ]),
  ),
  delay: { label: '20 ms to the broker and back', delayMs: 20 },
}

/** Every key's first version, then every key's second, and so on. The same arguments give the same events. */
export function* eventsOf(one: OddCase, plainSize: number): Generator<Item> {
  const { share = 1, key = (id) => id, order = (place) => place, more } = one
  const size = Math.round(plainSize * share)
  const versions = Math.min(one.versions ?? VERSIONS, size)
  const random = new Random(1)
  const keys = Array.from({ length: Math.floor(size / versions) }, () => key(random.id()))
  for (let place = 0; place < versions; place++) {
    for (const key of keys) {
      const [ref, amount] = [`ref-${random.below(1000)}`, 1 + random.below(100)]
      yield { event_id: random.id(), key, version: order(place) + 1, ref, amount, ...more?.(random) }
    }
  }
}
