// Like order-status, but an event that is 30 seconds overdue is fetched from the order service.
import { merge } from 'rxjs'
import { foldInto, inVersionOrder, job } from 'weir-streams'
import { deliveries, orderProgress, orders, payments } from '../schemas/topics.js'
import { OrderService } from './_order-service.js'

export default job({
  name: 'order-progress',
  from: { orders, payments, deliveries },
  inject: { service: OrderService },
  run: ({ orders, payments, deliveries }, { service }) =>
    merge(orders, payments, deliveries).pipe(
      inVersionOrder({
        deadline: '30s',
        onDeadline: ({ key, missing, signal }) => service.events(key, missing, signal),
      }),
      foldInto(orderProgress, (_, { value }) => ({ step: value.type, version: value.version })),
    ),
})
