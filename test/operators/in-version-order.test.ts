import * as fc from 'fast-check'
import { filter, map, merge } from 'rxjs'
import { describe, expect, test, vi } from 'vitest'
import { foldInto, inVersionOrder, job, table } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { Event, event, left, right, seen, trace, traces } from '../support/events.js'

const ordering = (options = {}, ...between) =>
  job({
    name: 'ordering',
    from: { left, right },
    run: ({ left, right }) =>
      merge(left, right).pipe(
        inVersionOrder({ deadline: '30s', ...options }),
        ...between,
        foldInto(traces, trace),
      ),
  })

test('parks early versions across topics, and drops stale ones and repeats', async () => {
  const t = await testJob(ordering())
  await t.send(right, [event('a', 3), event('a', 3), event('b', 1)])
  await t.send(left, event('a', 2))
  expect(seen(t)).toEqual({ b: '1' })
  await t.send(left, [event('a', 1), event('a', 1), event('a', 4), event('a', 2)])
  expect(seen(t)).toEqual({ a: '1 2 3 4', b: '1' })
  expect(t.counts).toMatchObject({ read: 8, parked: 2, released: 2, dropped: 3, folded: 5, waiting: 0 })
})

test('starts at firstVersion', async () => {
  const t = await testJob(ordering({ firstVersion: 0 }))
  await t.send(left, [event('a', 1), event('a', 0), event('a', 0)])
  expect(seen(t)).toEqual({ a: '0 1' })
})

test('dead-letters an event with no version, and goes on', async () => {
  const t = await testJob(ordering())
  await t.send(left, [event('a', null), event('a', 2n ** 60n), event('a', 1)])
  expect(t.deadLetters.map(({ reason }) => reason)).toEqual([
    expect.stringMatching(/has no version/),
    expect.stringMatching(/is not a whole number/),
  ])
  expect(seen(t)).toEqual({ a: '1' })
})

test('a parked message keeps what the pipeline changed, across a restart', async () => {
  const reshaped = job({
    name: 'reshaped',
    from: { left },
    run: ({ left }) =>
      left.pipe(
        map((message) => ({
          ...message,
          value: { at: new Date(5), tags: new Map([['n', 2n ** 70n]]) },
          extra: 1,
        })),
        inVersionOrder({ deadline: '30s' }),
      ),
  })
  const t = await testJob(reshaped)
  await t.send(left, event('a', 2), { headers: { trace: 'x' }, timestamp: 7 })
  await t.restart()
  await t.send(left, event('a', 1))
  expect(t.outputs[1]).toMatchObject({
    key: 'a',
    version: 2,
    id: 'a/2',
    timestamp: 7,
    headers: { trace: 'x' },
    extra: 1,
  })
  expect(t.outputs[1].value).toEqual({ at: new Date(5), tags: new Map([['n', 2n ** 70n]]) })
})

test('refuses a compacted input', async () => {
  const rows = table('rows', Event)
  const compacted = job({
    name: 'c',
    from: { rows },
    run: ({ rows }) => rows.pipe(inVersionOrder({ deadline: '1s' })),
  })
  await expect(testJob(compacted)).rejects.toThrow(/needs every version, but rows is compacted/)
})

describe('at the deadline', () => {
  test('dead-letters each event at its own time, and still takes the missing one', async () => {
    const t = await testJob(ordering())
    await t.send(left, [event('a', 1), event('a', 4)])
    await t.advance('20s')
    await t.send(left, event('a', 3))
    await t.restart()
    await t.advance('9999ms')
    expect(t.deadLetters).toEqual([])
    await t.advance('1ms')
    expect(t.deadLetters).toMatchObject([
      { key: 'a', topic: 'left', value: event('a', 4), reason: 'version 4 waited 30s for version 2' },
    ])
    await t.send(left, event('a', 2))
    expect(seen(t)).toEqual({ a: '1 2 3' })
  })

  test('skips over the gaps, in order, and drops what comes late', async () => {
    const t = await testJob(ordering({ onDeadline: 'skip' }))
    await t.send(left, event('a', 5))
    await t.advance('20s')
    await t.send(left, [event('a', 3), event('a', 6), event('a', 9)])
    await t.advance('10s')
    expect(seen(t)).toEqual({ a: '3 5 6' })
    await t.send(left, event('a', 4))
    await t.advance('20s')
    expect(seen(t)).toEqual({ a: '3 5 6 9' })
    expect(t.deadLetters).toEqual([])
  })

  test('asks the owner, and dead-letters what still waits after the answer', async () => {
    const onDeadline = vi.fn(async () =>
      [3, 1].map((version) => ({ topic: 'right', value: event('a', version, 'asked') })),
    )
    const t = await testJob(ordering({ onDeadline }))
    await t.send(left, [event('a', 2), event('a', 4), event('a', 6)])
    await t.advance('30s')
    expect(onDeadline).toHaveBeenCalledExactlyOnceWith(
      expect.objectContaining({ key: 'a', missing: [1, 3, 5] }),
    )
    expect(seen(t)).toEqual({ a: 'asked 2 asked 4' })
    expect(t.deadLetters).toMatchObject([{ value: { version: 6 } }])
  })

  test('keeps asking through an outage, and dead-letters nothing', async () => {
    let down = true
    const onDeadline = () =>
      down ? Promise.reject(new Error('down')) : [{ topic: 'left', value: event('a', 1) }]
    const t = await testJob(ordering({ onDeadline }))
    await t.send(left, event('a', 2))
    await t.advance('10m')
    await t.restart()
    expect(t.counts).toMatchObject({ waiting: 1, deadLettered: 0 })
    down = false
    await t.advance('30s')
    expect(seen(t)).toEqual({ a: '1 2' })
  })

  test('says why an answer cannot be used', async () => {
    const t = await testJob(
      ordering({ onDeadline: () => [{ topic: 'left', value: { version: 1, typo: 1 } }] }),
    )
    await t.send(left, event('a', 2))
    await t.advance('30s')
    expect(t.deadLetters).toMatchObject([
      { value: { version: 2 }, reason: expect.stringMatching(/onDeadline.*typo/) },
    ])
  })
})

test('remembers a version whose row is unchanged, deleted, or rewritten under another version', async () => {
  const fold = (row, message) =>
    message.value.text === 'same' ? undefined : message.value.text === 'delete' ? null : trace(row, message)
  const mixed = job({
    name: 'mixed',
    from: { left, right },
    run: ({ left, right }) =>
      merge(left.pipe(inVersionOrder({ deadline: '30s' })), right).pipe(foldInto(traces, fold)),
  })
  const t = await testJob(mixed)
  const first = ['a', 'b', 'c', 'd'].map((key) => event(key, 1))
  await t.send(left, [...first, event('a', 2, 'same'), event('b', 2, 'delete')])
  await t.send(right, [event('c', 7), event('d', 7, 'delete')])
  await t.restart()
  await t.send(left, [...first, event('a', 2), event('a', 3), event('b', 3), event('c', 2), event('d', 2)])
  expect(seen(t)).toEqual({ a: '1 3', b: '3', c: '1 7 2', d: '2' })
})

test('gives the sequential result under any order, repeats, partitioning, barriers and restarts', async () => {
  const history = ['a', 'b', 'c', 'ключ'].flatMap((key) =>
    [1, 2, 3, 4, 5].map((version) => event(key, version)),
  )
  const arrivals = fc
    .subarray(history)
    .chain((repeats) =>
      fc.shuffledSubarray([...history, ...repeats], { minLength: history.length + repeats.length }),
    )
  const choices = fc.iterator(fc.nat(11), { minLength: Infinity })
  const odd = filter(({ version }) => version % 2 === 1)
  await fc.assert(
    fc.property(arrivals, choices, fc.boolean(), async (events, stream, filtered) => {
      const choose = () => stream.next().value
      const t = await testJob(ordering({}, ...(filtered ? [odd] : [])), {
        inputPartitions: { left: 2, right: 5 },
      })
      const { simulation } = t
      const settle = simulation.settle.bind(simulation)
      simulation.stride = () => 1 + (choose() % 3)
      simulation.settle = async () => void (choose() < 6 && simulation.step())
      for (const value of events) {
        await t.send(choose() % 2 ? left : right, value, { partition: choose() % 2 })
        if (choose() === 0) simulation.restart()
      }
      await settle()
      const expected = filtered ? '1 3 5' : '1 2 3 4 5'
      expect(seen(t)).toEqual({ a: expected, b: expected, c: expected, ключ: expected })
      expect(t.counts).toMatchObject({ waiting: 0, deadLettered: 0 })
    }),
    { seed: 1, numRuns: 150 },
  )
})
