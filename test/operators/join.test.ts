import * as fc from 'fast-check'
import { map } from 'rxjs'
import { describe, expect, test, vi } from 'vitest'
import { foldInto, join, table } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import {
  Event,
  event,
  jobOf,
  keys,
  left,
  PROPERTY,
  right,
  seen,
  trace,
  traced,
  traces,
} from '../support/events.js'

const rows = table('rows', Event)
const show = map((message) => ({
  ...message,
  value: { text: `${message.value.text}=${message.joined?.text}` },
}))
const joining = (options, other = right) =>
  jobOf((sources) => [join(sources.other, { deadline: '30s', ...options }), show, foldInto(traces, trace)], {
    from: { left, other },
  })
const on = ({ value }) => value.text
const version = (message) => message.version

test('joins by key to the latest row, and parks until there is one', async () => {
  const t = await testJob(joining({}, rows))
  await t.send(left, [event('a', 1), event('a', 2)])
  await t.restart()
  await t.send(rows, event('a', 5, 'new'))
  await t.send(rows, event('a', 4, 'stale'))
  await t.send(left, event('a', 3))
  expect(seen(t)).toEqual({ a: '1=new 2=new 3=new' })
})

test('a deleted row is not joined, nor brought back by an older one', async () => {
  const t = await testJob(joining({}, rows))
  await t.send(rows, event('a', null, 'first'), { timestamp: 10, partition: 0 })
  await t.send(rows, null, { key: 'a', timestamp: 30, partition: 1 })
  await t.send(rows, event('a', null, 'older'), { timestamp: 20, partition: 2 })
  await t.send(left, event('a', 1))
  expect(seen(t)).toEqual({})
  await t.send(rows, event('a', null, 'again'), { timestamp: 5, partition: 1 })
  expect(seen(t)).toEqual({ a: '1=again' })
})

test("a key's results keep their order when its foreign key changes, and other keys go on", async () => {
  const t = await testJob(joining({ on }))
  await t.send(right, event('y', 1, 'Y'))
  await t.send(left, [event('a', 1, 'x'), event('a', 2, 'y'), event('b', 1, 'y')])
  expect(seen(t)).toEqual({ b: 'y=Y' })
  await t.send(right, event('x', 1, 'X'))
  expect(seen(t)).toEqual({ a: 'x=X y=Y', b: 'y=Y' })
})

test('at the deadline a message is dead-lettered, the next goes on, and a redrive joins it', async () => {
  const t = await testJob(joining({ on }))
  await t.send(right, event('y', 1, 'Y'))
  await t.send(left, [event('a', 1, 'x'), event('a', 2, 'y')])
  await t.advance('30s')
  expect(t.deadLetters).toMatchObject([
    { value: { version: 1 }, reason: 'it waited 30s for a row of key "x" to join' },
  ])
  await t.send(right, event('x', 1, 'X'))
  expect(seen(t)).toEqual({ a: 'y=Y' })
  await t.redrive()
  expect(seen(t)).toEqual({ a: 'y=Y x=X' })
})

test('at the deadline a message can go on without its row, or ask for it', async () => {
  const skipping = await testJob(joining({ onDeadline: 'skip' }))
  await skipping.send(left, event('a', 1))
  await skipping.advance('30s')
  expect(seen(skipping)).toEqual({ a: '1=undefined' })

  const onDeadline = vi.fn(({ key }) =>
    [1, 2].map((n) => ({ topic: 'right', value: event(key, n, `asked${n}`) })),
  )
  const asking = await testJob(joining({ on, version, onDeadline }))
  await asking.send(left, [event('a', 1, 'x'), event('a', 3, 'x')])
  await asking.advance('30s')
  expect(onDeadline.mock.calls.map(([{ key, missing }]) => [key, missing])).toEqual([
    ['x', [1]],
    ['x', [3]],
  ])
  expect(seen(asking)).toEqual({ a: 'x=asked1' })
  expect(asking.deadLetters).toMatchObject([{ reason: expect.stringMatching(/version 3 of key "x"/) }])
})

test('superseded versions stay for `keep`, and the latest for ever', async () => {
  const t = await testJob(joining({ version, keep: '1h' }))
  await t.send(right, [event('a', 1, 'one'), event('a', 2, 'two')])
  await t.advance('59m')
  await t.send(left, event('a', 1))
  await t.advance('2m')
  await t.send(left, [event('a', 2), event('a', 1)])
  expect(seen(t)).toEqual({ a: '1=one 2=two' })
  expect(t.counts.waiting).toBe(1)
})

test('a join by version refuses a compacted input, and a missing foreign key is dead-lettered', async () => {
  await expect(testJob(joining({ version }, rows))).rejects.toThrow(
    /join\(\) needs every version, but rows is compacted/,
  )
  const t = await testJob(joining({ on }))
  await t.send(left, event('a', 1, ''))
  expect(t.deadLetters).toMatchObject([{ reason: expect.stringMatching(/on\(\) of join\(\).*empty/) }])
})

test('equals a simple model under any interleaving, repeats, barriers and restarts', async () => {
  const allRows = ['x', 'y', 'z'].flatMap((key) => [1, 2, 3].map((n) => event(key, n, `${key}v${n}`)))
  const lefts = fc.array(fc.tuple(keys, fc.integer({ min: 1, max: 3 }), fc.constantFrom('x', 'y', 'z')), {
    maxLength: 15,
  })
  const rights = fc.shuffledSubarray([...allRows, ...allRows], { minLength: 2 * allRows.length })
  await fc.assert(
    fc.property(lefts, rights, choices, async (wanted, rowEvents, chance) => {
      const events = wanted.map((fields) => event(...fields))
      const queues = [events.map((value) => [left, value]), rowEvents.map((value) => [right, value])]
      const steps = []
      while (queues.flat().length > 0) steps.push(...queues[chance.next().value % 2].splice(0, 1))
      const t = await disturbed(joining({ on, version }), steps, chance)
      expect(seen(t)).toEqual(
        traced(events.map((value) => ({ ...value, text: `${value.text}=${value.text}v${value.version}` }))),
      )
      expect(t.counts).toMatchObject({ waiting: 0, deadLettered: 0 })
    }),
    PROPERTY,
  )
})

test('the latest row wins, wherever and whenever the rows arrive', async () => {
  const versions = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 })
  await fc.assert(
    fc.property(versions, choices, async (sent, chance) => {
      const steps = [...sent.map((n) => [rows, event('x', n, `v${n}`)]), '1s', [left, event('a', 1, 'x')]]
      const t = await disturbed(joining({ on }, rows), steps, chance, { scatter: true })
      expect(seen(t)).toEqual({ a: `x=v${Math.max(...sent)}` })
    }),
    PROPERTY,
  )
})

describe('behind a backlog', () => {
  const refs = [...'stuvwxyz']
  const backlog = (length, from = 0) =>
    Array.from({ length }, (_, at) => event(`k${from + at}`, 1 + (at % 2), refs[at % refs.length]))
  const allRows = (n) => refs.map((key) => event(key, n, `v${n}`))
  const shown = (events, row) => Object.fromEntries(events.map((one) => [one.key, `${one.text}=${row(one)}`]))
  const step = (t, times) => Array.from({ length: times }, () => t.simulation.step())

  async function behind(options, rowEvents) {
    const t = await testJob(joining({ on, ...options }), { partitions: 2 })
    await t.send(right, rowEvents)
    t.simulation.stride = () => 20
    return t
  }

  test('most messages need no trip, and each gets the version that it names', async () => {
    const t = await behind({ version }, [...allRows(1), ...allRows(2)])
    const events = backlog(2000)
    await t.send(left, events)
    expect(seen(t)).toEqual(shown(events, (one) => `v${one.version}`))
    expect(t.counts.parked).toBeLessThan(200)
  })

  test('a message gets no row older than one that was written before it', async () => {
    const t = await behind({}, allRows(1))
    await t.send(right, allRows(2))
    await t.send(left, backlog(2000))
    // The messages come before any word of the change can.
    const later = backlog(16, 2000)
    for (const row of allRows(3)) t.enqueue(right, row, { timestamp: 1 })
    await t.send(left, later)
    expect(seen(t)).toMatchObject(shown(later, () => 'v3'))
  })

  test.each([
    ['changes', 1],
    ['changes again', 2],
  ])('a row that %s meanwhile is joined from then on', async (_, changes) => {
    const t = await behind({}, allRows(1))
    for (let n = 2; n <= changes; n++) await t.send(right, allRows(n))
    const events = backlog(4000)
    for (const one of events) t.enqueue(left, one, { timestamp: 1000 })
    step(t, 20)
    await t.send(right, allRows(9), { timestamp: 1 })
    expect(seen(t)).toMatchObject({
      ...shown(events.slice(0, 100), () => `v${changes}`),
      ...shown(events.slice(-1000), () => 'v9'),
    })
  })

  test('keys keep their order over restarts, and wait for rows that come late', async () => {
    const t = await behind({}, allRows(1).slice(1))
    const events = Array.from({ length: 2400 }, (_, at) => event(`k${at % 301}`, at, refs[at % refs.length]))
    for (const one of events) t.enqueue(left, one)
    for (const steps of [1, 2, 7]) {
      step(t, steps)
      t.simulation.restart()
    }
    await t.simulation.settle()
    await t.send(right, allRows(1)[0])
    expect(seen(t)).toEqual(traced(events.map((one) => ({ ...one, text: `${one.text}=v1` }))))
  })
})
