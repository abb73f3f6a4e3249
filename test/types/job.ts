// Checked by `npm run typecheck`: each line under a @ts-expect-error must fail to compile.
import { merge, tap } from 'rxjs'
import { expectTypeOf } from 'vitest'
import { foldInto, inVersionOrder, job, token, topic } from 'weir-streams'
import { OrderPlaced } from '../../schemas/index.js'
import { deliveries, orders, orderStatus, payments } from '../../schemas/topics.js'

const row = {
  order_id: 'a',
  status: 'paid',
  version: 1,
  restaurant_id: null,
  paid_cents: 1,
  updated_at: 1,
} as const

class Prices {
  of = (item: string): number => item.length
}

job({
  name: 'narrowing',
  from: { orders, payments },
  inject: { prices: Prices, limit: token<number>('limit') },
  run: ({ orders, payments }, services) => {
    expectTypeOf(services.prices).toEqualTypeOf<Prices>()
    expectTypeOf(services.limit).toEqualTypeOf<number>()
    return merge(orders, payments).pipe(
      inVersionOrder({ deadline: '30s' }),
      tap((event) => {
        expectTypeOf(event.topic).toEqualTypeOf<'orders' | 'payments'>()
        if (event.topic === 'payments') expectTypeOf(event.value.data.amount_cents).toEqualTypeOf<number>()
        // @ts-expect-error only payments have it
        void event.value.data.amount_cents
        // @ts-expect-error not an input
        void (event.topic === 'deliveries')
        // @ts-expect-error read-only
        event.value.version = 2
      }),
      foldInto(orderStatus, (previous) => (previous ? null : { ...row, status: 'accepted' })),
      tap((change) => expectTypeOf(change.previous?.paid_cents).toEqualTypeOf<number | undefined>()),
    )
  },
})

job({
  name: 'mistakes',
  from: { deliveries },
  run: (sources) =>
    merge(
      // @ts-expect-error not in from
      sources.orders,
      // @ts-expect-error fields are missing
      sources.deliveries.pipe(foldInto(orderStatus, () => ({}))),
      // @ts-expect-error not a symbol of the enum
      sources.deliveries.pipe(foldInto(orderStatus, () => ({ ...row, status: 'lost' }))),
      // @ts-expect-error not a field
      sources.deliveries.pipe(foldInto(orderStatus, () => ({ ...row, tip_cents: 1 }))),
      // @ts-expect-error a topic is not a table
      sources.deliveries.pipe(foldInto(orders, () => undefined)),
      // @ts-expect-error not a duration
      sources.deliveries.pipe(inVersionOrder({ deadline: 'soon' })),
      sources.deliveries.pipe(
        // @ts-expect-error the answer is not that topic's event
        inVersionOrder({ deadline: '1s', onDeadline: () => [{ topic: 'deliveries', value: row }] }),
      ),
    ),
})

// @ts-expect-error not a field
topic('orders', OrderPlaced, { key: 'order_id' })
