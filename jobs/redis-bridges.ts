import { job } from 'weir-streams'
import { fromRedisChannel, fromRedisStream, toRedisChannel, toRedisStream } from 'weir-streams/redis'
import { deliveries, orders, orderStatus, payments } from '../schemas/topics.js'

// These need WEIR_REDIS, so each runs only when it is named.

export const paymentsIn = fromRedisStream({
  name: 'payments-from-redis',
  onRequest: true,
  stream: 'payments',
  to: payments,
})

export const ordersOut = job({
  name: 'orders-to-redis',
  onRequest: true,
  from: { orders },
  run: ({ orders }) => orders.pipe(toRedisStream({ stream: 'orders' })),
})

export const deliveriesIn = fromRedisChannel({
  name: 'deliveries-from-redis',
  onRequest: true,
  channel: 'deliveries',
  to: deliveries,
})

export const statusOut = job({
  name: 'status-to-redis',
  onRequest: true,
  from: { orderStatus },
  run: ({ orderStatus }) =>
    orderStatus.pipe(
      toRedisChannel({ channel: 'order-status', body: ({ key, value }) => ({ key, status: value?.status }) }),
    ),
})
