import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { aggregate, rekey } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import { count, counts, event, jobOf, keys, left, PROPERTY, seen } from '../support/events.js'

const MINUTE = 60_000
const rowKey = (key, minutes) => `${key}@${new Date(minutes * MINUTE).toISOString()}`
const counting = (options) =>
  jobOf(() => [aggregate(counts, { window: '5m', grace: '1m', ...options }, count)])
const sendAt = (t, key, minutes) => t.send(left, event(key, 1), { timestamp: minutes * MINUTE })

test('a window takes events for its grace, then closes in every partition', async () => {
  const t = await testJob(counting({}))
  await sendAt(t, 'a', 5.99)
  await sendAt(t, 'b', 1)
  await sendAt(t, 'a', 6)
  await t.restart()
  for (const key of 'abcd') await sendAt(t, key, 2)
  expect(seen(t, counts)).toEqual({ [rowKey('a', 5)]: 2, [rowKey('b', 0)]: 1 })
  expect(t.deadLetters.map(({ reason }) => reason)).toEqual(
    Array(4).fill(expect.stringMatching(/00:02:00.000Z is late/)),
  )
  expect(t.outputs[1]).toMatchObject({ key: rowKey('b', 0), window: { key: 'b', start: 0, end: 5 * MINUTE } })
})

test('an event from the future closes no window of the present', async () => {
  const t = await testJob(counting({}), { now: 2 * MINUTE })
  await sendAt(t, 'a', 1000)
  await sendAt(t, 'a', 1)
  expect(seen(t, counts)).toEqual({ [rowKey('a', 1000)]: 1, [rowKey('a', 0)]: 1 })
})

test('closed windows are deleted after `keep`, and open ones stay', async () => {
  const t = await testJob(counting({ keep: '1h' }))
  await sendAt(t, 'a', 1)
  await sendAt(t, 'a', 11)
  await t.advance('1h')
  expect(seen(t, counts)).toEqual({ [rowKey('a', 10)]: 1 })
  expect(t.outputs.at(-1)).toMatchObject({ value: null, window: { key: 'a', start: 0 } })
})

test('equals a simple model, and no backlog or forwarding makes an event late', async () => {
  const events = fc.array(fc.tuple(keys, keys, fc.integer({ min: 10 * MINUTE, max: 60 * MINUTE })), {
    maxLength: 20,
  })
  await fc.assert(
    fc.property(events, fc.constantFrom(5, 2, 1), choices, async (list, hop, chance) => {
      const expected = {}
      for (const [, key, time] of list) {
        for (let start = 0; start * MINUTE <= time; start += hop) {
          if (time < (start + 5) * MINUTE)
            expected[rowKey(key, start)] = (expected[rowKey(key, start)] ?? 0) + 1
        }
      }
      const windowed = jobOf(() => [
        rekey(({ value }) => value.text),
        aggregate(counts, { window: '5m', hop: `${hop}m`, grace: '0s' }, count),
      ])
      const steps = list.map(([key, text, timestamp]) => [left, event(key, 1, text), { timestamp }])
      expect(seen(await disturbed(windowed, steps, chance, { scatter: true }), counts)).toEqual(expected)
    }),
    PROPERTY,
  )
})
