import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test, vi } from 'vitest'
import { testJob } from 'weir-streams/testing'
import freeDessert from '../../jobs/free-dessert.js'
import prices from '../../jobs/order-prices.js'
import progress from '../../jobs/order-progress.js'
import status from '../../jobs/order-status.js'
import load from '../../jobs/restaurant-load.js'
import * as topics from '../../schemas/topics.js'
import { expectedRows, orderEvents, seeded } from '../../scripts/orders.js'

const { orders, menus, deliveries } = topics
const [placed, paid, accepted] = orderEvents(1, seeded(1))
const order = (key, data = {}, occurred_at = Date.UTC(2026, 0, 1)) => ({
  ...placed.value,
  event_id: key,
  key,
  occurred_at,
  data: { ...placed.value.data, restaurant_id: 'r1', ...data },
})
const menu = (version, pho) => ({ event_id: `menu-${version}`, key: 'r1', version, prices_cents: { pho } })

test('order-status folds events in order, however they come', async () => {
  const events = orderEvents(3, seeded(2))
  const t = await testJob(status)
  for (const { topic, value } of events.toReversed()) await t.send(topics[topic], value)
  expect(t.rows(topics.orderStatus)).toEqual(expectedRows(events))
  await t.shake()
})

test('order-progress asks the order service for what is missing at the deadline', async () => {
  const events = vi.fn(async () => [paid])
  const t = await testJob(progress, { inject: { service: { events } } })
  await t.send(orders, placed.value)
  await t.send(deliveries, accepted.value)
  await t.advance('29s')
  expect(t.get(topics.orderProgress, 'order-0')).toEqual({ step: 'placed', version: 1 })
  await t.advance('1s')
  expect(events).toHaveBeenCalledExactlyOnceWith('order-0', [2], expect.any(AbortSignal))
  expect(t.get(topics.orderProgress, 'order-0')).toEqual({ step: 'accepted', version: 3 })
})

test('order-progress reaches the order service over HTTP', async () => {
  const server = createServer(({ url }, response) =>
    response.end(JSON.stringify(url === '/events?order=order-0&versions=1%2C2' ? [placed, paid] : [])),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  vi.stubEnv('ORDER_SERVICE_URL', `http://127.0.0.1:${server.address().port}`)
  onTestFinished(() => void [server.close(), vi.unstubAllEnvs()])
  const t = await testJob(progress)
  await t.send(deliveries, accepted.value)
  await t.advance('30s')
  expect(t.get(topics.orderProgress, 'order-0')).toEqual({ step: 'accepted', version: 3 })
})

test('order-prices uses the menu version that an order names, before or after it is published', async () => {
  const t = await testJob(prices)
  await t.send(menus, [menu(1, 900), menu(2, 950)])
  await t.send(orders, [order('old', { menu_version: 1 }), order('early', { menu_version: 3 })])
  await t.send(menus, menu(3, 990))
  expect(t.rows(topics.orderPrices)).toMatchObject({ old: { price_cents: 900 }, early: { price_cents: 990 } })
  await t.shake()
})

test('free-dessert grants one dessert to each user', async () => {
  const t = await testJob(freeDessert)
  await t.send(orders, order('a', { user_id: 'u1' }))
  await t.restart()
  await t.send(orders, [
    order('a', { user_id: 'u1' }),
    order('b', { user_id: 'u1' }),
    order('c', { user_id: 'u2' }),
  ])
  const granted = t.published(topics.desserts).map(({ key, order_id }) => `${key} ${order_id}`)
  expect(granted.sort()).toEqual(['u1 a', 'u2 c'])
})

test('restaurant-load counts each order once, in its five minutes', async () => {
  const at = (minutes) => Date.UTC(2026, 0, 1, 12, minutes)
  const t = await testJob(load)
  await t.send(orders, [
    order('a', {}, at(0)),
    order('b', {}, at(5) - 1),
    order('c', {}, at(5)),
    order('a', {}, at(0)),
  ])
  expect(t.rows(topics.restaurantLoad)).toEqual({
    'r1@2026-01-01T12:00:00.000Z': { restaurant_id: 'r1', from: at(0), orders: 2 },
    'r1@2026-01-01T12:05:00.000Z': { restaurant_id: 'r1', from: at(5), orders: 1 },
  })
  await t.shake()
})
