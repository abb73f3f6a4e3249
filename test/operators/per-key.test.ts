import * as fc from 'fast-check'
import { filter, mergeMap } from 'rxjs'
import { describe, expect, test } from 'vitest'
import { avro, branch, dedupe, foldInto, perKey, publishTo, topic } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import {
  count,
  Count,
  counts,
  event,
  jobOf,
  keys,
  left,
  PROPERTY,
  right,
  seen,
  trace,
  traces,
} from '../support/events.js'

/** Publishes how many events a key had, once it has been quiet for ten seconds. */
const sessions = (state, check = () => {}) =>
  jobOf(() => [
    perKey({
      state,
      onMessage({ value }, { state, setState, setTimer, clearTimer }) {
        setState(count(state))
        if (value.text === 'hold') clearTimer('quiet')
        else setTimer('quiet', '10s')
      },
      onTimer(name, { state, setState, publish, emit }) {
        publish(right, { text: `${name} after ${state.count}` })
        emit(state.count)
        setState(null)
        check()
      },
    }),
  ])

describe('perKey', () => {
  test('keeps state in a table, and timers across a restart', async () => {
    const t = await testJob(sessions(counts))
    await t.send(left, [event('a', 1), event('a', 2), event('b', 1), event('b', 2, 'hold')])
    await t.advance('9s')
    await t.restart()
    expect(seen(t, counts)).toEqual({ a: 2, b: 2 })
    await t.advance('1s')
    expect(t.published(right)).toMatchObject([{ key: 'a', text: 'quiet after 2' }])
    expect(t.outputs).toMatchObject([{ key: 'a', value: 2 }])
    expect(seen(t, counts)).toEqual({ b: 2 })
  })

  test('a timer that fails is undone, dead-lettered and can be redriven', async () => {
    let broken = true
    const t = await testJob(sessions(Count, () => broken && null.oops))
    await t.send(left, event('a', 1))
    await t.advance('10s')
    expect(t.deadLetters).toMatchObject([{ key: 'a', reason: expect.stringMatching(/oops/) }])
    expect(t.published(right)).toEqual([])
    broken = false
    await t.redrive()
    expect(t.published(right)).toMatchObject([{ text: 'quiet after 1' }])
  })

  test('refuses an async callback', async () => {
    const t = await testJob(
      jobOf(() => [
        perKey({ state: counts, onMessage: async (_, context) => context.setState({ count: 1 }) }),
      ]),
    )
    await t.send(left, event('a', 1))
    expect(t.deadLetters).toMatchObject([{ reason: expect.stringMatching(/must not be async/) }])
    expect(seen(t, counts)).toEqual({})
  })

  test('equals a simple model, with the same ids in every run', async () => {
    const steps = fc.array(fc.oneof(keys, fc.constantFrom(3, 7, 10)), { maxLength: 20, size: 'max' })
    await fc.assert(
      fc.property(steps, choices, async (list, chance) => {
        const open = new Map()
        const expected = []
        let now = 0
        for (const step of [...list, 10]) {
          if (typeof step === 'string')
            open.set(step, { count: (open.get(step)?.count ?? 0) + 1, due: now + 10 })
          else now += step
          for (const [key, { count, due }] of open)
            if (due <= now && open.delete(key)) expected.push(`${key} quiet after ${count}`)
        }
        const script = [...list, 10].map((step) =>
          typeof step === 'string' ? [left, event(step, 1), { partition: 0 }] : `${step}s`,
        )
        const runs = [
          await disturbed(sessions(Count), script, chance),
          await disturbed(sessions(Count), script, chance),
        ]
        const [first, second] = runs.map((t) => (expected.length > 0 ? t.published(right) : []))
        expect(first.map(({ key, text }) => `${key} ${text}`).sort()).toEqual(expected.sort())
        expect(new Set(first.map(({ event_id }) => event_id))).toEqual(
          new Set(second.map(({ event_id }) => event_id)),
        )
      }),
      PROPERTY,
    )
  })
})

describe('publishTo', () => {
  test('fills in the key and an id, keeps those given, and skips undefined', async () => {
    const events = { plain: {}, own: { key: 'mine', event_id: 'id' } }
    const t = await testJob(
      jobOf(() => [publishTo(right, ({ value }) => events[value.text])]),
      { partitions: 1 },
    )
    await t.send(
      left,
      ['plain', 'none', 'own'].map((text) => event('a', 1, text)),
    )
    expect(t.published(right)).toMatchObject([
      { key: 'a', event_id: expect.stringMatching(/^[\da-f-]{36}$/) },
      events.own,
    ])
    expect(t.outputs).toHaveLength(3)
  })

  test('fills a numeric key field', async () => {
    const Numbered = avro({ type: 'record', name: 'Numbered', fields: [{ name: 'n', type: 'long' }] })
    const numbered = topic('numbered', Numbered, { key: 'n' })
    const t = await testJob(jobOf(() => [publishTo(numbered, () => ({}))]))
    await t.send(left, event('42', 1))
    expect(t.published(numbered)).toEqual([{ n: 42 }])
  })

  test('events that come of one record have different ids, even through state and a second publishTo', async () => {
    const thrice = mergeMap((message) => [1, 2, 3].map((n) => ({ ...message, key: `k${n % 2}`, id: `${n}` })))
    const t = await testJob(
      jobOf(() => [
        thrice,
        dedupe({ within: '1m' }),
        publishTo(right, () => ({})),
        publishTo(right, () => ({})),
      ]),
    )
    await t.send(left, event('a', 1))
    expect(new Set(t.published(right).map(({ event_id }) => event_id)).size).toBe(6)
  })

  test('an invalid event is dead-lettered with its path, and undoes the rest', async () => {
    const t = await testJob(
      jobOf(() => [foldInto(counts, count), publishTo(right, () => ({ version: 'one' }))]),
    )
    await t.send(left, event('a', 1))
    expect(t.deadLetters).toMatchObject([{ reason: expect.stringMatching(/version.*one/) }])
    expect(seen(t, counts)).toEqual({})
  })
})

describe('branch', () => {
  const branching = (check) =>
    jobOf(() => [
      dedupe({ within: '1m' }),
      branch(
        (all) => all.pipe(foldInto(counts, count)),
        (all) => all.pipe(filter(check), foldInto(traces, trace)),
      ),
    ])

  test('sends each message down every pipeline, and a failure in one undoes all', async () => {
    const t = await testJob(branching(({ version }) => (version === 3 ? null.oops : version > 1)))
    await t.send(
      left,
      [1, 2, 2, 3, 4].map((version) => event('a', version)),
    )
    expect([seen(t, counts), seen(t)]).toEqual([{ a: 3 }, { a: '2 4' }])
    expect(t.deadLetters).toMatchObject([{ value: { version: 3 } }])
  })

  test('waits for an asynchronous branch', async () => {
    const slow = mergeMap(async (message) => message)
    const t = await testJob(
      jobOf(() => [
        branch(
          (all) => all,
          (all) => all.pipe(slow, foldInto(counts, count)),
        ),
      ]),
    )
    await t.send(left, [event('a', 1), event('a', 2)])
    expect(seen(t, counts)).toEqual({ a: 2 })
  })
})
