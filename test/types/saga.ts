// Checked by `npm run typecheck`: each line under a @ts-expect-error must fail to compile.
import { filter, merge, tap, type Observable } from 'rxjs'
import { expectTypeOf } from 'vitest'
import type { MessageOf } from 'weir-streams'
import { saga, type SagaRow } from 'weir-streams/saga'
import * as topics from '../../schemas/checkout.js'

const { bills, checkoutSagas, kitchenCommands, paymentCommands } = topics
declare const checkouts: Observable<MessageOf<typeof topics.checkouts>>
declare const payments: Observable<MessageOf<typeof topics.paymentReplies>>
declare const kitchen: Observable<MessageOf<typeof topics.kitchenReplies>>

const rest = { success: kitchen, timeout: '1m' } as const

checkouts.pipe(
  saga(checkoutSagas, (steps) =>
    steps
      .add('charge', {
        command: {
          to: paymentCommands,
          value: (start, replies) => {
            expectTypeOf(start.cents).toEqualTypeOf<number>()
            // @ts-expect-error: it has not succeeded yet
            void replies.charge
            return { type: 'charge', cents: start.cents }
          },
        },
        success: merge(payments, kitchen).pipe(filter((reply) => reply.topic === 'payment-replies')),
        timeout: '30s',
        compensation: {
          to: paymentCommands,
          value: (_, { charge }) => ({ type: 'refund', cents: charge.cents }),
          success: payments,
        },
      })
      .add('accept', {
        command: {
          to: kitchenCommands,
          value: (_, { charge }) => {
            expectTypeOf(charge.type).toEqualTypeOf<'charged' | 'declined' | 'refunded'>()
            return { type: 'prepare' }
          },
        },
        ...rest,
        compensation: {
          to: kitchenCommands,
          value: (_, { charge, accept }) => {
            expectTypeOf(accept.type).toEqualTypeOf<'accepted' | 'rejected' | 'cancelled'>()
            // @ts-expect-error: a step can succeed out of turn, and so be undone with no earlier reply
            void charge.cents
            return { type: 'cancel' }
          },
          success: kitchen,
        },
      }),
  ),
  tap(({ value, topic }) => {
    expectTypeOf(topic).toEqualTypeOf<'checkout-sagas'>()
    expectTypeOf(value?.status).toEqualTypeOf<SagaRow['status'] | undefined>()
  }),
)

checkouts.pipe(
  saga(checkoutSagas, (steps) => {
    const command = { to: kitchenCommands, value: () => ({ type: 'prepare' as const }) }
    // @ts-expect-error: cents is missing
    steps.add('a', { ...rest, command: { to: paymentCommands, value: () => ({ type: 'charge' }) } })
    // @ts-expect-error: not one of the enum's symbols
    steps.add('a', { ...rest, command: { to: kitchenCommands, value: () => ({ type: 'charge' }) } })
    // @ts-expect-error: a field that the schema lacks
    steps.add('a', { ...rest, command: { to: kitchenCommands, value: () => ({ type: 'prepare', x: 1 }) } })
    // @ts-expect-error: a command goes to a topic
    steps.add('a', { ...rest, command: { to: bills, value: () => ({ status: 'charged', cents: 1 }) } })
    // @ts-expect-error: a reply is a stream, and not its declaration
    steps.add('a', { ...rest, command, success: topics.kitchenReplies })
    // @ts-expect-error: no timeout
    steps.add('a', { command, success: kitchen })
    // @ts-expect-error: a compensation needs its confirmation
    steps.add('a', { ...rest, command, compensation: command })
    const wrong = { to: paymentCommands, value: command.value, success: payments }
    // @ts-expect-error: a compensation's value is checked too
    steps.add('a', { ...rest, command, compensation: wrong })
    const one = steps.add('a', { ...rest, command })
    // @ts-expect-error: the name is taken
    one.add('a', { ...rest, command })
    return one
  }),
)

// @ts-expect-error: not a saga's table
checkouts.pipe(saga(bills, (steps) => steps))
