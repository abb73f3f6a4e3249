import { merge } from 'rxjs'
import { foldInto, inVersionOrder, job } from 'weir-streams'
import { deliveries, orders, orderStatus, payments } from '../schemas/topics.js'

export default job({
  name: 'order-status',
  from: { orders, payments, deliveries },
  run: ({ orders, payments, deliveries }) =>
    merge(orders, payments, deliveries).pipe(
      inVersionOrder({ deadline: '30s' }),
      foldInto(orderStatus, (row, { key, topic, value }) => ({
        order_id: key,
        status: value.type,
        version: value.version,
        restaurant_id: topic === 'orders' ? value.data.restaurant_id : (row?.restaurant_id ?? null),
        paid_cents: (row?.paid_cents ?? 0) + (topic === 'payments' ? value.data.amount_cents : 0),
        updated_at: value.occurred_at,
      })),
    ),
})
