// Checked by `npm run typecheck`: each line under a @ts-expect-error must fail to compile.
import { expectTypeOf } from 'vitest'
import { createClient } from 'weir-streams/client'
import type { OrderStatus } from '../../schemas/index.js'
import { orders, orderStatus, payments } from '../../schemas/topics.js'

const weir = await createClient({ timeout: '5s' })
const data = { user_id: 'u', restaurant_id: 'r', menu_version: 1, item: 'pho' }
const order = { type: 'placed', key: 'a', version: 1, occurred_at: 1, data } as const

await weir.publish(orders, order)
await weir.publish(orders, [order, { ...order, event_id: 'e' }], {
  key: 1,
  headers: { a: 'b' },
  timestamp: 1,
})
await weir.publish(orderStatus, null, { key: 'a' })
expectTypeOf(await weir.get(orderStatus, 'a')).toEqualTypeOf<OrderStatus | undefined>()

// @ts-expect-error another topic's value
await weir.publish(payments, order)
// @ts-expect-error a field is missing
await weir.publish(orders, { key: 'a' })
// @ts-expect-error not a symbol of the enum
await weir.publish(orders, [{ ...order, type: 'paid' }])
// @ts-expect-error not a field
await weir.publish(orders, { ...order, colour: 'red' })
// @ts-expect-error only a table has deletes
await weir.publish(orders, null, { key: 'a' })
// @ts-expect-error a delete needs a key
await weir.publish(orderStatus, null)
// @ts-expect-error only a table has rows
await weir.get(orders, 'a')
// @ts-expect-error not an option
await createClient({ brokers: [] })
