import { Random } from '../random.js'
import type { Event } from '../workload.js'
import type { Item } from './declarations.js'

const START = Date.UTC(2025, 0)
const EVENTS_A_MILLISECOND = 5

/** The same arguments always give the same events. A key or `ref` that `fields` leaves out is random and unique. */
export function* items(
  topic: string,
  size: number,
  fields: (random: Random, at: number) => Partial<Item> = () => ({}),
): Generator<Event & { value: Item }> {
  const random = new Random(size)
  for (let at = 0; at < size; at++) {
    const { key = random.id(), ref = random.id() } = fields(random, at)
    const value = { event_id: random.id(), key, version: 1, ref, amount: 1 + random.below(100) }
    yield { topic, timestamp: START + Math.floor(at / EVENTS_A_MILLISECOND), key, value }
  }
}
