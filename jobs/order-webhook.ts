// Tells a partner of each order. Give each subscriber a job of its own, so that each has its own backlog.
import { job } from 'weir-streams'
import { webhook } from 'weir-streams/webhook'
import { orders } from '../schemas/topics.js'

export default job({
  name: 'order-webhook',
  from: { orders },
  onRequest: true, // It needs WEBHOOK_URL and WEBHOOK_SECRET.
  run: ({ orders }) =>
    orders.pipe(
      webhook({
        url: process.env.WEBHOOK_URL,
        secret: process.env.WEBHOOK_SECRET,
        body: ({ key, value }) => ({ type: 'order.placed', data: { order_id: key, ...value.data } }),
      }),
    ),
})
