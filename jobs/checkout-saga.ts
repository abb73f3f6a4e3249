// Charges for an order, then asks the restaurant. A reject or a timeout refunds the charge.
import { filter } from 'rxjs'
import { job, type Message } from 'weir-streams'
import { saga } from 'weir-streams/saga'
import * as topics from '../schemas/checkout.js'

const { checkouts, checkoutSagas, kitchenCommands, kitchenReplies, paymentCommands, paymentReplies } = topics
const only = <M extends Message<{ type: string }>>(type: M['value']['type']) =>
  filter((message: M) => message.value.type === type)

export default job({
  name: 'checkout-saga',
  onRequest: true,
  from: { checkouts, payments: paymentReplies, kitchen: kitchenReplies },
  run: ({ checkouts, payments, kitchen }) =>
    checkouts.pipe(
      saga(checkoutSagas, (steps) =>
        steps
          .add('charge', {
            command: { to: paymentCommands, value: ({ cents }) => ({ type: 'charge', cents }) },
            success: payments.pipe(only('charged')),
            failure: payments.pipe(only('declined')),
            timeout: '30s',
            compensation: {
              to: paymentCommands,
              value: (_, { charge }) => ({ type: 'refund', cents: charge.cents }),
              success: payments.pipe(only('refunded')),
            },
          })
          .add('accept', {
            command: { to: kitchenCommands, value: () => ({ type: 'prepare' }) },
            success: kitchen.pipe(only('accepted')),
            failure: kitchen.pipe(only('rejected')),
            timeout: '5m',
            compensation: {
              to: kitchenCommands,
              value: () => ({ type: 'cancel' }),
              success: kitchen.pipe(only('cancelled')),
            },
          }),
      ),
    ),
})
