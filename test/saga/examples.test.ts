import { expect, test } from 'vitest'
import { testJob } from 'weir-streams/testing'
import { billing, kitchen } from '../../jobs/checkout-choreography.js'
import orchestrated from '../../jobs/checkout-saga.js'
import * as topics from '../../schemas/checkout.js'

const KEYS = ['accepted', 'rejected', 'late']
const orders = KEYS.map((key) => ({ event_id: key, key, cents: 900 }))
const event = (key, type, more = {}) => ({ event_id: `${key}/${type}`, key, type, ...more })
const shown = (events) => events.map(({ key, type }) => `${key} ${type}`).sort()
const statuses = (rows) => KEYS.map((key) => rows[key].status)

test('checkout-saga refunds on a reject or a timeout, and cancels a late accept', async () => {
  const t = await testJob(orchestrated)
  const pay = (type, keys) =>
    t.send(
      topics.paymentReplies,
      keys.map((key) => event(key, type, { cents: 900 })),
    )
  await t.send(topics.checkouts, orders)
  await pay('charged', KEYS)
  await t.send(topics.kitchenReplies, [event('accepted', 'accepted'), event('rejected', 'rejected')])
  await pay('refunded', ['rejected'])
  await t.advance('5m')
  await pay('refunded', ['late'])
  await t.send(topics.kitchenReplies, event('late', 'accepted'))
  await t.send(topics.kitchenReplies, event('late', 'cancelled'))
  expect(statuses(t.rows(topics.checkoutSagas))).toEqual(['completed', 'compensated', 'compensated'])
  const refunds = t.published(topics.paymentCommands).filter(({ type }) => type === 'refund')
  expect(shown(refunds)).toEqual(['late refund', 'rejected refund'])
  expect(shown(t.published(topics.kitchenCommands))).toContain('late cancel')
})

test('so does the choreography', async () => {
  const [bills, tickets] = [await testJob(billing), await testJob(kitchen)]
  const answers = KEYS.map((key) => event(key, key === 'late' ? 'accepted' : key))
  const tell = (from, to, topic) => to.send(topic, from.published(topic))
  await bills.send(topics.checkouts, [...orders, ...orders])
  await tell(bills, tickets, topics.billEvents)
  await tickets.send(topics.answers, answers.slice(0, 2))
  await tell(tickets, bills, topics.ticketEvents)
  await bills.advance('5m')
  await tickets.send(topics.answers, answers)
  await tell(tickets, bills, topics.ticketEvents)
  await tell(bills, tickets, topics.billEvents)
  expect(statuses(bills.rows(topics.bills))).toEqual(['settled', 'refunded', 'refunded'])
  expect(statuses(tickets.rows(topics.tickets))).toEqual(['accepted', 'rejected', 'cancelled'])
  expect(bills.published(topics.billEvents)).toHaveLength(5)
})
