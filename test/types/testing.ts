// Checked by `npm run typecheck`: each line under a @ts-expect-error must fail to compile.
import { expectTypeOf } from 'vitest'
import { job, token } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import orderStatusJob from '../../jobs/order-status.js'
import type { OrderPlaced, OrderStatus } from '../../schemas/index.js'
import { orders, orderStatus, payments } from '../../schemas/topics.js'

declare const placed: OrderPlaced

const t = await testJob(orderStatusJob)
await t.send(orders, [placed, placed], { key: 7 })
await t.sendRaw(payments, Uint8Array.of(0), { key: 'a' })
await t.restart(orderStatusJob)
await t.shake({ shuffle: 'acrossTopics', repeats: false })
expectTypeOf(t.get(orderStatus, 'a')).toEqualTypeOf<OrderStatus | undefined>()
expectTypeOf(t.published(orders)).toEqualTypeOf<OrderPlaced[]>()
// @ts-expect-error another topic's event
await t.send(payments, placed)
// @ts-expect-error only a table's row can be deleted
await t.send(orders, null)
// @ts-expect-error not an input
await t.sendRaw(orderStatus, 'bytes')
// @ts-expect-error not a duration
await t.advance(30)
// @ts-expect-error not a way to shuffle
await t.shake({ shuffle: 'keys' })

const pricing = job({
  name: 'pricing',
  from: { orders },
  inject: { prices: token<{ of(item: string): number; close(): void }>('prices') },
  run: ({ orders }) => orders,
})
await (await testJob(pricing, { inject: { prices: { of: (item) => item.length } } })).restart(pricing)
await testJob(pricing, { inject: () => ({ prices: { of: () => 1 } }) })
// @ts-expect-error a price is a number
await testJob(pricing, { inject: { prices: { of: () => 'free' } } })
// @ts-expect-error not injected
await testJob(pricing, { inject: { menus: {} } })
