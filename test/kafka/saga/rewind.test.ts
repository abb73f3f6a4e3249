import { expect, test } from 'vitest'
import { eventually } from '../../support/connection.js'
import { exampleProject } from './support.js'

const event = (key, type, more = {}) => ({ event_id: `${key}/${type}`, key, type, ...more })
const paid = (key, type) => event(key, type, { cents: 900 })

test('a replay reaches the same ends under the same ids, and an open refund is still retried', async () => {
  const project = await exampleProject('checkout-saga', '500ms')
  const job = project.name('checkout-saga')
  const statuses = async () =>
    Object.fromEntries(
      Object.entries(await project.rows('checkout-sagas')).map(([key, row]) => [key, row.status]),
    )
  const commands = () => project.events('payment-commands')
  const refunds = async (key) =>
    (await commands()).filter((sent) => sent.key === key && sent.type === 'refund')

  await project.create({ checkouts: 2, 'payment-replies': 2, 'kitchen-replies': 2 })
  await project.publish('kitchen-replies', [event('done', 'accepted')])
  await project.publish('payment-replies', [paid('done', 'charged')])
  await project.publish(
    'checkouts',
    ['done', 'late', 'open'].map((key) => ({ event_id: key, key, cents: 900 })),
  )
  let runner = project.start(['run', '--threads', '1', job, '--create-topics'])
  await eventually(async () =>
    expect(await statuses()).toMatchObject({ late: 'compensated', open: 'compensated' }),
  )
  // A replay takes these charges to be in time, so its timers are not those of this run.
  await project.publish('payment-replies', [paid('late', 'charged'), paid('open', 'charged')])
  await eventually(async () => expect(await refunds('late')).not.toEqual([]))
  await project.publish('payment-replies', [paid('late', 'refunded')])
  const ends = { done: 'completed', late: 'compensated', open: 'compensating' }
  await eventually(async () => expect(await statuses()).toEqual(ends))
  await runner.stop()

  const before = await commands()
  await project.ok(['rewind', job, '--to', 'start', '--no-resend', '--yes'])
  runner = project.start(['run', '--threads', '1', job])
  await eventually(async () => expect((await commands()).length).toBeGreaterThan(before.length))
  await runner.stop()
  expect(await statuses()).toEqual(ends)
  const settled = (events) => events.filter(({ key, type }) => key !== 'open' || type !== 'refund').length
  expect(settled(await commands())).toBe(settled(before))
  expect(await project.events('kitchen-commands')).toMatchObject([{ key: 'done' }])

  await project.ok(['rewind', job, '--to', 'start', '--resend', '--yes'])
  await project.ok(['run', '--threads', '1', job, '--until-idle'])
  const ids = (events) => new Set(events.map(({ key, type, event_id }) => `${key} ${type} ${event_id}`))
  const after = await commands()
  expect(settled(after)).toBe(settled(before) + 3)
  expect(ids(after)).toEqual(ids(before))
})
