import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { dedupe, dropStale, foldInto, inVersionOrder, job, rekey, table } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import {
  count,
  counts,
  Event,
  event,
  jobOf,
  keys,
  left,
  PROPERTY,
  seen,
  trace,
  Trace,
  traced,
  traces,
} from '../support/events.js'

const events = fc
  .array(fc.tuple(keys, fc.nat(6)), { maxLength: 25, size: 'max' })
  .map((list) => list.map((fields) => event(...fields)))
const sends = (list) => list.map((value) => [left, value])
const tracing = (...operators) => jobOf(() => [...operators, foldInto(traces, trace)])

describe('dropStale', () => {
  test('equals a simple model', async () => {
    await fc.assert(
      fc.property(events, choices, async (list, chance) => {
        const highest = {}
        const fresh = list.filter(
          ({ key, version }) => version > (highest[key] ?? -1) && ((highest[key] = version), true),
        )
        expect(seen(await disturbed(tracing(dropStale()), sends(list), chance))).toEqual(traced(fresh))
      }),
      PROPERTY,
    )
  })

  test('a delete keeps its version', async () => {
    const rows = table('rows', Event)
    const mirror = (_, { value }) => value && { seen: value.text }
    const t = await testJob(
      job({
        name: 'mirror',
        from: { rows },
        run: ({ rows }) => rows.pipe(dropStale(), foldInto(traces, mirror)),
      }),
    )
    await t.send(rows, [event('a', 2), event('b', 2)])
    await t.send(rows, null, { key: 'a', headers: { 'weir-version': '5' } })
    await t.send(rows, null, { key: 'b' })
    await t.restart()
    await t.send(rows, [event('a', 4), event('b', 1)])
    expect(seen(t)).toEqual({})
    await t.send(rows, [event('a', 6), event('b', 3)])
    expect(seen(t)).toEqual({ a: '6', b: '3' })
  })
})

describe('dedupe', () => {
  test('equals a simple model', async () => {
    await fc.assert(
      fc.property(events, choices, async (list, chance) => {
        const firsts = list.filter(
          (value, at) => list.findIndex(({ event_id }) => event_id === value.event_id) === at,
        )
        expect(seen(await disturbed(tracing(dedupe({ within: '1h' })), sends(list), chance))).toEqual(
          traced(firsts),
        )
      }),
      PROPERTY,
    )
  })

  test('with `by`, lets one message of each id through across keys, each key in order', async () => {
    const deduping = tracing(dedupe({ within: '1h', by: ({ version }) => version }))
    await fc.assert(
      fc.property(events, choices, async (list, chance) => {
        const rows = seen(await disturbed(deduping, sends(list), chance))
        const passed = Object.values(rows).flatMap((row) => row.split(' '))
        expect(passed.sort()).toEqual([...new Set(list.map(({ text }) => text))].sort())
        for (const [key, row] of Object.entries(rows)) {
          const sent = [...new Set(list.filter((value) => value.key === key).map(({ text }) => text))]
          expect(row).toBe(sent.filter((text) => row.includes(text)).join(' '))
        }
      }),
      PROPERTY,
    )
  })

  test('goes by event time, and forgets an id afterwards', async () => {
    const t = await testJob(tracing(dedupe({ within: '1h' })))
    for (const timestamp of [0, 3_600_000, 3_600_001])
      await t.send(left, event('a', 1, `${timestamp}`), { timestamp })
    await t.advance('61m')
    await t.send(left, [event('a', 1, 'forgotten'), { ...event('a', 2), event_id: null }], {
      timestamp: 3_600_001,
    })
    expect(seen(t)).toEqual({ a: '0 3600001 forgotten' })
    expect(t.deadLetters).toMatchObject([{ reason: expect.stringMatching(/has no id/) }])
  })

  test.each([undefined, ({ id }) => id])('a redriven message is no repeat of itself', async (by) => {
    let broken = true
    const t = await testJob(
      jobOf(() => [
        dedupe({ within: '1h', by }),
        foldInto(counts, (row) => (broken ? { count: 'x' } : count(row))),
      ]),
    )
    await t.send(
      left,
      [...'abcd'].map((key) => event(key, 1)),
    )
    broken = false
    await t.redrive()
    expect(seen(t, counts)).toEqual({ a: 1, b: 1, c: 1, d: 1 })
  })
})

describe('rekey', () => {
  test('counts by the new key exactly once, wherever the records are', async () => {
    const counting = jobOf(() => [rekey(({ version }) => version), foldInto(counts, count)])
    await fc.assert(
      fc.property(events, choices, async (list, chance) => {
        const expected = list.reduce(
          (rows, { version }) => ({ ...rows, [version]: (rows[version] ?? 0) + 1 }),
          {},
        )
        expect(seen(await disturbed(counting, sends(list), chance, { scatter: true }), counts)).toEqual(
          expected,
        )
      }),
      PROPERTY,
    )
  })

  test('keeps the id and loses the version', async () => {
    const t = await testJob(jobOf(() => [rekey(() => 42), dedupe({ within: '1m' })]))
    await t.send(
      left,
      [...'abc'].map((key) => event(key, 1)),
    )
    expect(t.outputs.map(({ key, id, version }) => [key, id, version]).sort()).toEqual(
      [...'abc'].map((key) => ['42', `${key}/1`, undefined]),
    )
  })
})

describe('expiry', () => {
  test('deletes rows that have not changed, and emits the delete', async () => {
    const fleeting = table('fleeting', Trace, { expireAfter: '1h' })
    const t = await testJob(
      jobOf(() => [foldInto(fleeting, trace)]),
      { partitions: 1 },
    )
    await t.send(left, [event('a', 1), event('b', 1)])
    await t.advance('30m')
    await t.send(left, event('b', 2))
    await t.restart()
    await t.advance('30m')
    expect(seen(t, fleeting)).toEqual({ b: '1 2' })
    expect(t.outputs.at(-1)).toMatchObject({ key: 'a', value: null, previous: { seen: '1' } })
    await t.advance('30m')
    expect(seen(t, fleeting)).toEqual({})
  })

  test("forgets a key's version, unless it has something parked", async () => {
    const t = await testJob(tracing(inVersionOrder({ deadline: '1d', expireAfter: '1h' })))
    await t.send(left, [event('a', 1), event('b', 1), event('b', 3)])
    await t.advance('2h')
    await t.send(left, [event('a', 1), event('b', 1), event('b', 2)])
    expect(seen(t)).toEqual({ a: '1 1', b: '1 2 3' })
  })
})
