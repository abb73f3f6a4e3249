import { concatMap, delay } from 'rxjs'
import { expect, test } from 'vitest'
import { foldInto, job, publishTo, token } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { event, left, right, seen, trace, traces } from '../support/events.js'

const piping = (operators, options = {}) =>
  job({
    name: 'kit',
    from: { left },
    run: ({ left }, services) => left.pipe(...operators(services)),
    ...options,
  })
const tracing = piping(() => [foldInto(traces, trace)])

test('redrive() settles dead letters, and one that fails again is listed once', async () => {
  const fold = (row, message) => (message.value.text === 'bad' ? { seen: 1 } : trace(row, message))
  const t = await testJob(piping(() => [foldInto(traces, fold)]))
  await t.send(left, event('a', 1, 'bad'))
  await t.sendRaw(left, Uint8Array.of(1, 2, 3), { key: 'b', headers: { from: 'elsewhere' } })
  await t.redrive()
  expect(t.deadLetters.map(({ key }) => key).sort()).toEqual(['a', 'b'])
  await t.restart(tracing)
  await t.redrive()
  await t.redrive()
  expect(seen(t)).toEqual({ a: 'bad' })
  expect(t.deadLetters).toMatchObject([{ key: 'b', value: undefined, headers: { from: 'elsewhere' } }])
})

test('sends nothing of a list that holds an invalid value', async () => {
  const t = await testJob(tracing)
  await expect(t.send(left, [event('a', 1), { key: 'a', typo: 1 }])).rejects.toThrow(/typo/)
  await expect(t.send(left, event('a', 1), { partition: 3 })).rejects.toThrow(/must be below 3/)
  await expect(t.send(right, event('a', 1))).rejects.toThrow(/does not read right/)
  await t.advance('1s')
  expect(t.counts.read).toBe(0)
})

test('shake() makes fresh stand-ins, and leaves out the ids that Weir filled in', async () => {
  const texts = token('texts')
  const publishing = piping(({ texts }) => [publishTo(right, ({ value }) => ({ text: texts.of(value) }))], {
    inject: { texts },
  })
  let made = 0
  const t = await testJob(publishing, { inject: () => (made++, { texts: { of: ({ text }) => `#${text}` } }) })
  await t.send(left, [event('a', 1), event('b', 1), event('a', 2)])
  expect(t.published(right)).toContainEqual(
    expect.objectContaining({ event_id: expect.any(String), text: '#2' }),
  )
  await t.shake({ shuffle: 'acrossTopics', repeats: false })
  expect(made).toBeGreaterThan(50)
  await expect(t.shake({ shuffle: false })).rejects.toThrow(/topic right, key[^]*dedupe/)
})

test('leaves no timer that holds the process, even with calls under way', async () => {
  const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length
  const stuck = [() => concatMap(() => new Promise(() => {})), () => delay(20_000)]
  const tests = await Promise.all(stuck.map((make) => testJob(piping(() => [make()]))))
  const before = timers()
  await Promise.all(tests.map((t) => t.send(left, event('a', 1))))
  expect(timers()).toBeLessThanOrEqual(before)
})
