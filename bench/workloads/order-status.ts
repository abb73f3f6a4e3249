// Four events an order over three topics, some late and some twice, folded into one row an order.
import { availableParallelism } from 'node:os'
import { Random } from '../random.js'
import { PARTITIONS, type Event, type Workload } from '../workload.js'

const START = Date.UTC(2025, 0, 1)
const ORDERS_A_MILLISECOND = 5
const LATE = { percent: 10, upToMs: 30_000 }
const REPEATED = { percent: 2, withinMs: 5_000 }
const ITEMS = ['pizza', 'ramen', 'burrito', 'falafel', 'curry', 'noodles']

interface OrderEvent {
  topic: string
  value: {
    event_id: string
    type: string
    key: string
    version: number
    occurred_at: number
    data: Record<string, string | number | null>
  }
}

/** Each order's events as they happened: once each, and in order. */
function* histories(orders: number): Generator<{ key: string; placedAt: number; history: OrderEvent[] }> {
  const random = new Random(1)
  for (let order = 0; order < orders; order++) {
    const key = random.id()
    const placedAt = START + Math.floor(order / ORDERS_A_MILLISECOND)
    const restaurant = `r${random.below(50_000)}`
    const history: OrderEvent[] = []
    const add = (topic: string, type: string, seconds: number, data: OrderEvent['value']['data']) => {
      const version = history.length + 1
      const occurred_at = placedAt + seconds * 1000
      history.push({ topic, value: { event_id: random.id(), type, key, version, occurred_at, data } })
    }
    add('orders', 'placed', 0, {
      user_id: `u${random.below(5_000_000)}`,
      restaurant_id: restaurant,
      menu_version: 1 + random.below(50),
      item: ITEMS[random.below(ITEMS.length)]!,
    })
    add('payments', 'paid', 2, {
      payment_id: `p${random.below(1e9)}`,
      amount_cents: 500 + random.below(7500),
    })
    add('deliveries', 'accepted', 20, { by: restaurant, note: null })
    add('deliveries', 'delivered', 60, { by: `c${random.below(100_000)}`, note: null })
    yield { key, placedAt, history }
  }
}

function* events(orders: number): Generator<Event> {
  const random = new Random(2)
  const arriving = new Map<number, Event[]>()
  const send = ({ topic, value }: OrderEvent, timestamp: number) => {
    if (!arriving.has(timestamp)) arriving.set(timestamp, [])
    arriving.get(timestamp)!.push({ topic, timestamp, key: value.key, value })
  }
  let now = START
  function* arrivalsBefore(time: number) {
    for (; now < time && arriving.size > 0; arriving.delete(now++)) yield* arriving.get(now) ?? []
  }

  for (const { placedAt, history } of histories(orders)) {
    yield* arrivalsBefore(placedAt)
    for (const event of history) {
      const arrival = event.value.occurred_at + (random.percent(LATE.percent) ? random.below(LATE.upToMs) : 0)
      send(event, arrival)
      if (random.percent(REPEATED.percent)) send(event, arrival + random.below(REPEATED.withinMs))
    }
  }
  yield* arrivalsBefore(Infinity)
}

function* rows(orders: number): Generator<[string, object]> {
  for (const { key, history } of histories(orders)) {
    const row: Record<string, unknown> = { order_id: key, restaurant_id: null, paid_cents: 0 }
    for (const { value } of history) {
      row.status = value.type
      row.version = value.version
      row.updated_at = value.occurred_at
      if (value.type === 'placed') row.restaurant_id = value.data.restaurant_id
      if (value.type === 'paid') row.paid_cents = Number(row.paid_cents) + Number(value.data.amount_cents)
    }
    yield [key, row]
  }
}

export default {
  job: 'order-status',
  inputs: { orders: 'OrderPlaced', payments: 'PaymentCaptured', deliveries: 'DeliveryUpdated' },
  table: { topic: 'order-status', schema: 'OrderStatus' },
  events,
  rows,
  peer: {
    mainClass: 'OrderStatus',
    tableStore: 'rows',
    default: { jvm: [], settings: { 'bench.store': 'rocksdb' } },
    fastest: (orders) => ({
      jvm: [
        '-XX:+UseParallelGC',
        '-Xms3g',
        '-Xmn1g',
        '-XX:+IgnoreUnrecognizedVMOptions',
        '-XX:+UseTransparentHugePages',
      ],
      settings: {
        'bench.store': 'hash',
        'bench.store.keys': orders,
        'num.stream.threads': Math.min(availableParallelism(), PARTITIONS),
        'producer.batch.size': 512 * 1024,
        'max.poll.records': 2_000,
        'buffered.records.per.partition': 4_000,
        'max.partition.fetch.bytes': 256 * 1024,
        'commit.interval.ms': 300,
        'heartbeat.interval.ms': 100,
        'receive.buffer.bytes': -1,
        'send.buffer.bytes': -1,
      },
    }),
  },
} satisfies Workload
