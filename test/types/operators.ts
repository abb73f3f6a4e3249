// Checked by `npm run typecheck`: each line under a @ts-expect-error must fail to compile.
import { filter, map, merge, tap, type Observable } from 'rxjs'
import { expectTypeOf } from 'vitest'
import {
  aggregate,
  avro,
  branch,
  dedupe,
  dropStale,
  effect,
  enrich,
  foldInto,
  join,
  perKey,
  publishTo,
  rekey,
  table,
  topic,
  type KeyContext,
  type MessageOf,
} from 'weir-streams'

type Order = { key: string; event_id: string; version: number; shop: string; cents: number }
type Refund = { key: string; event_id: string; version: number; reason: 'late' | 'cold' }
type Shop = { name: string; version: number }
type Total = { cents: number; size: 'small' | 'large' }
type Alert = { order_id: string; alert_id: string; level: 'low' | 'high'; tags: string[] }

const ordersTopic = topic('orders', avro<Order>({}))
const refundsTopic = topic('refunds', avro<Refund>({}))
const alerts = topic('alerts', avro<Alert>({}), { key: 'order_id', id: 'alert_id' })
const shopsTable = table('shops', avro<Shop>({}))
const totals = table('totals', avro<Total>({}))

declare const orders: Observable<MessageOf<typeof ordersTopic>>
declare const refunds: Observable<MessageOf<typeof refundsTopic>>
declare const shops: Observable<MessageOf<typeof shopsTable>>

// joined

merge(orders, refunds).pipe(
  join(shops, { on: (event) => (event.topic === 'orders' ? event.value.shop : event.key), deadline: '1m' }),
  tap((event) => {
    expectTypeOf(event.joined).toEqualTypeOf<Readonly<Shop>>()
    if (event.topic === 'refunds') expectTypeOf(event.value.reason).toEqualTypeOf<'late' | 'cold'>()
  }),
)
orders.pipe(
  join(shops, { deadline: '1m', onDeadline: 'skip' }),
  tap(({ joined }) => expectTypeOf(joined).toEqualTypeOf<Readonly<Shop> | undefined>()),
)
orders.pipe(
  join(shops, {
    deadline: '1m',
    onDeadline: ({ key }) => Promise.resolve([{ topic: 'shops', value: { name: key, version: 1 } }]),
  }),
  map(({ joined, ...order }) => ({ ...order, shop: joined })),
  join(refunds, { version: ({ shop }) => shop.version, deadline: '1m', name: 'refund' }),
  tap(({ joined }) => expectTypeOf(joined).toEqualTypeOf<Readonly<Refund>>()),
)
// @ts-expect-error not a field
orders.pipe(join(shops, { on: ({ value }) => value.store as string, deadline: '1m' }))
// @ts-expect-error a deadline is required
orders.pipe(join(shops, {}))
// @ts-expect-error the declaration, and not the source
orders.pipe(join(shopsTable, { deadline: '1m' }))
// @ts-expect-error the answer is not a shop
orders.pipe(join(shops, { deadline: '1m', onDeadline: () => [{ topic: 'shops', value: { name: 1 } }] }))

// enriched

merge(orders, refunds).pipe(
  enrich(({ key }, { signal }) => Promise.resolve({ key, aborted: signal.aborted })),
  tap((event) => {
    expectTypeOf(event.enriched).toEqualTypeOf<{ key: string; aborted: boolean }>()
    if (event.topic === 'orders') expectTypeOf(event.value.cents).toEqualTypeOf<number>()
  }),
  enrich(({ enriched }) => enriched.key.length, { name: 'second' }),
  effect(({ enriched }, { idempotencyKey }) => {
    expectTypeOf(enriched).toEqualTypeOf<number>()
    expectTypeOf(idempotencyKey).toEqualTypeOf<string>()
  }),
)
orders.pipe(
  join(shops, { deadline: '1m' }),
  enrich(({ joined }) => joined.name),
  dedupe({ within: '1h', by: ({ enriched }) => enriched }),
  rekey(({ value }) => value.shop),
  foldInto(totals, (_, { value, joined, enriched }) => ({
    cents: value.cents + joined.version + enriched.length,
    size: 'small',
  })),
)

// A table's value is null for a delete

shops.pipe(
  dropStale(),
  // @ts-expect-error may be a delete
  tap(({ value }) => value.name),
)

// aggregate

const WINDOW = { window: '5m', grace: '1m' } as const
orders.pipe(
  aggregate(totals, { window: '5m', hop: '1m', grace: '1m' }, (row, { value }, window) => ({
    cents: (row?.cents ?? window.start) + value.cents,
    size: row ? 'large' : 'small',
  })),
  tap((change) => {
    expectTypeOf(change.window.end).toEqualTypeOf<number>()
    expectTypeOf(change.value).toEqualTypeOf<Readonly<Total> | null>()
    expectTypeOf(change.topic).toEqualTypeOf<'totals'>()
  }),
)
// @ts-expect-error a field is missing
orders.pipe(aggregate(totals, WINDOW, () => ({ cents: 1 })))
// @ts-expect-error not a field
orders.pipe(aggregate(totals, WINDOW, () => ({ cents: 1, size: 'small', tip: 1 })))
// @ts-expect-error not a symbol of the enum
orders.pipe(aggregate(totals, WINDOW, () => ({ cents: 1, size: 'huge' })))
// @ts-expect-error a grace is required
orders.pipe(aggregate(totals, { window: '5m' }, () => null))

// perKey

orders.pipe(
  perKey({
    state: totals,
    onMessage({ value }, { state, setState, setTimer, publish }) {
      expectTypeOf(state).toEqualTypeOf<Readonly<Total> | undefined>()
      setState({ cents: value.cents, size: 'small' })
      setState(null)
      setTimer('idle', '5m')
      publish(alerts, { level: 'low', tags: [] })
      // @ts-expect-error not a symbol of the enum
      setState({ cents: 1, size: 'huge' })
      // @ts-expect-error not a field
      setState({ cents: 1, size: 'small', tip: 1 })
      // @ts-expect-error not a duration
      setTimer('idle', 'soon')
      // @ts-expect-error a field is missing
      publish(alerts, { tags: [] })
      // @ts-expect-error a table is not a topic
      publish(totals, { cents: 1, size: 'small' })
    },
  }),
  tap(({ value }) => expectTypeOf(value).toBeUnknown()),
)
orders.pipe(
  perKey({
    state: avro<Total>({}),
    onMessage: ({ value }, { emit }: KeyContext<Total, number>) => emit(value.cents),
    onTimer(_, { emit }) {
      emit(1)
      // @ts-expect-error not what onMessage says it emits
      emit('one')
    },
  }),
  tap(({ value }) => expectTypeOf(value).toEqualTypeOf<number>()),
)
// @ts-expect-error a topic cannot hold state
orders.pipe(perKey({ state: alerts, onMessage() {} }))

// publishTo

orders.pipe(
  publishTo(ordersTopic),
  publishTo(refundsTopic, ({ value }) => ({ version: value.version, reason: 'late' })),
  publishTo(alerts, ({ value }) => (value.cents > 100 ? { level: 'high', tags: [value.shop] } : undefined)),
  publishTo(alerts, ({ key }) => ({ order_id: key, level: 'low', tags: [] })),
  tap(({ value }) => expectTypeOf(value).toEqualTypeOf<Readonly<Order>>()),
)
// @ts-expect-error an order is not a refund
orders.pipe(publishTo(refundsTopic))
// @ts-expect-error a field is missing
orders.pipe(publishTo(alerts, () => ({ level: 'low' })))
// @ts-expect-error not a field
orders.pipe(publishTo(alerts, () => ({ level: 'low', tags: [], tip: 1 })))
// @ts-expect-error not a symbol of the enum
orders.pipe(publishTo(alerts, () => ({ level: 'medium', tags: [] })))
// @ts-expect-error a table is written with foldInto
orders.pipe(publishTo(totals, () => ({ cents: 1, size: 'small' })))

// branch

orders.pipe(
  branch(
    (all) => all.pipe(foldInto(totals, (_, { value }) => ({ cents: value.cents, size: 'small' }))),
    (all) => all.pipe(filter(({ value }) => value.cents > 100)),
    (all) => {
      expectTypeOf(all).toEqualTypeOf(orders)
      return all.pipe(publishTo(ordersTopic))
    },
  ),
  tap((message) => expectTypeOf(message.topic).toEqualTypeOf<'totals' | 'orders'>()),
)
// @ts-expect-error a branch must return its pipeline
orders.pipe(branch((all) => void all))
