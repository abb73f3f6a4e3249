// Made-up orders for the demo and the tests, and the table that they should give.

export const RESTAURANTS = 20

/** A seeded generator of numbers from 0 up to 1. */
export function seeded(seed) {
  return () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0
    return seed / 2 ** 32
  }
}

export function shuffled(items, random) {
  return items
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item)
}

/** Each order's events in order, as `{ topic, value }`. One order in ten is rejected. */
export function orderEvents(count, random, first = 0) {
  const pick = (prefix, choices) => `${prefix}-${Math.floor(random() * choices)}`
  return Array.from({ length: count }, (_, index) => {
    const key = `order-${first + index}`
    const restaurant = pick('restaurant', RESTAURANTS)
    const steps = [
      [
        'orders',
        'placed',
        { user_id: pick('user', 1000), restaurant_id: restaurant, menu_version: 1, item: 'pho' },
      ],
      [
        'payments',
        'paid',
        { payment_id: `pay-${first + index}`, amount_cents: 500 + Math.floor(random() * 5000) },
      ],
      ...(random() < 0.1
        ? [['deliveries', 'rejected', { by: restaurant, note: 'closed' }]]
        : [
            ['deliveries', 'accepted', { by: restaurant, note: null }],
            ['deliveries', 'delivered', { by: pick('courier', 50), note: null }],
          ]),
    ]
    return steps.map(([topic, type, data], step) => {
      const occurred_at = Date.UTC(2026, 0, 1) + (first + index) * 1000 + step * 60_000
      return {
        topic,
        value: { event_id: `${key}/${step + 1}`, type, key, version: step + 1, occurred_at, data },
      }
    })
  }).flat()
}

/** The events in any order, with one in ten sent twice. */
export function scrambled(events, random) {
  return shuffled([...events, ...events.filter(() => random() < 0.1)], random)
}

/** The rows that come of taking each event once, in order. */
export function expectedRows(events) {
  const rows = {}
  for (const { value } of events) {
    const row = (rows[value.key] ??= {
      order_id: value.key,
      restaurant_id: value.data.restaurant_id,
      paid_cents: 0,
    })
    row.paid_cents += value.data.amount_cents ?? 0
    Object.assign(row, { status: value.type, version: value.version, updated_at: value.occurred_at })
  }
  return rows
}

export function valuesOn(topic, events) {
  return events.filter((event) => event.topic === topic).map((event) => event.value)
}
