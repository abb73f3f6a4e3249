import { job } from 'weir-streams'
import { fromPubSub, toPubSub } from 'weir-streams/pubsub'
import { orders, payments } from '../schemas/topics.js'

// These need a Google Cloud project, so each runs only when it is named.

export const paymentsIn = fromPubSub({
  name: 'payments-from-pubsub',
  onRequest: true,
  subscription: 'payments-to-weir',
  to: payments,
})

export const ordersOut = job({
  name: 'orders-to-pubsub',
  onRequest: true,
  from: { orders },
  run: ({ orders }) => orders.pipe(toPubSub({ topic: 'orders' })),
})
