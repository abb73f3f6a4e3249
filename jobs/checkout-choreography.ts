// The checkout with no coordinator: billing and the kitchen each act on the other's events.
import { merge } from 'rxjs'
import { job, perKey, type KeyContext } from 'weir-streams'
import { answers, billEvents, bills, checkouts, ticketEvents, tickets } from '../schemas/checkout.js'
import type { Bill } from '../schemas/index.js'

function refund({ state, setState, publish }: KeyContext<Bill>): void {
  if (state?.status !== 'charged') return
  setState({ ...state, status: 'refunded' })
  publish(billEvents, { type: 'refunded', cents: state.cents, reason: null })
}

// Billing alone decides between an accept and the timeout, so the two cannot both win.
export const billing = job({
  name: 'checkout-billing',
  onRequest: true,
  from: { checkouts, ticketEvents },
  run: ({ checkouts, ticketEvents }) =>
    merge(checkouts, ticketEvents).pipe(
      perKey({
        state: bills,
        onMessage({ topic, value }, context) {
          const { state, setState, setTimer, clearTimer, publish } = context
          if (topic === 'checkouts') {
            if (state) return
            setState({ status: 'charged', cents: value.cents })
            setTimer('refund', '5m')
            publish(billEvents, { type: 'charged', cents: value.cents, reason: null })
          } else if (state?.status === 'charged') {
            clearTimer('refund')
            if (value.type === 'accepted') setState({ ...state, status: 'settled' })
            else refund(context)
          }
        },
        onTimer: (_, context) => refund(context),
      }),
    ),
})

// Restaurants watch `tickets`, and answer those that are asked.
export const kitchen = job({
  name: 'checkout-kitchen',
  onRequest: true,
  from: { billEvents, answers },
  run: ({ billEvents, answers }) =>
    merge(billEvents, answers).pipe(
      perKey({
        state: tickets,
        onMessage({ value: { type, reason } }, { state, setState, publish }) {
          if (type === 'charged' && !state) {
            setState({ status: 'asked' })
          } else if ((type === 'accepted' || type === 'rejected') && state?.status === 'asked') {
            setState({ status: type })
            publish(ticketEvents, { type, reason })
          } else if (type === 'refunded' && state?.status !== 'rejected') {
            setState({ status: 'cancelled' })
          }
        },
      }),
    ),
})
