import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { map, merge } from 'rxjs'
import { describe, expect, test } from 'vitest'
import { effect, enrich, foldInto, inVersionOrder, job } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import {
  count,
  counts,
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

const many = (length) => Array.from({ length }, (_, n) => event(`k${n}`, 1))
const numbered = fc
  .array(keys, { maxLength: 20, size: 'max' })
  .map((list) => list.map((key, at) => event(key, at)))
const refused = Object.assign(new Error('fetch failed'), { cause: { code: 'ECONNREFUSED' } })
const ticks = async (count) => {
  while (count-- > 0) await Promise.resolve()
}

describe('enrich', () => {
  const enriching = (read, options) =>
    jobOf(() => [
      enrich(read, options),
      map((message) => ({ ...message, value: { text: message.enriched } })),
      foldInto(traces, trace),
    ])

  test('runs keys side by side up to the limit of the whole job, and each key in order', async () => {
    const running = new Set()
    let most = 0
    const read = async ({ key, version }) => {
      expect(running.has(key)).toBe(false)
      most = Math.max(most, running.add(key).size)
      await sleep(4 - version)
      running.delete(key)
      return `r${version}`
    }
    const t = await testJob(enriching(read, { concurrency: 4 }))
    await t.send(
      left,
      [1, 2, 3].flatMap((version) => [...'abcdef'].map((key) => event(key, version))),
    )
    expect(Object.values(seen(t))).toEqual(Array(6).fill('r1 r2 r3'))
    expect(most).toBe(4)
  })

  test('a hung call times out, is aborted and retried, and holds up only its key', async () => {
    const signals = []
    const read = ({ key }, { signal }) => (key === 'hung' ? new Promise(() => signals.push(signal)) : 'ok')
    const t = await testJob(enriching(read, { timeout: '10ms', retry: { attempts: 2 } }), { partitions: 1 })
    await t.send(left, [event('hung', 1), event('a', 1)])
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true])
    expect(seen(t)).toEqual({ a: 'ok' })
    expect(t.deadLetters).toMatchObject([{ key: 'hung', reason: 'no answer within 10 ms' }])
  })

  test('no deadline fires for a partner that is waiting for its read', async () => {
    let down = true
    const read = () => (down ? Promise.reject(refused) : 'ok')
    const t = await testJob(
      job({
        name: 'test',
        from: { left, right },
        run: ({ left, right }) =>
          merge(left.pipe(enrich(read)), right).pipe(
            inVersionOrder({ deadline: '1s' }),
            foldInto(traces, trace),
          ),
      }),
    )
    await t.send(left, event('a', 1))
    await t.send(right, event('a', 2))
    await t.advance('1m')
    down = false
    await t.advance('10s')
    expect([seen(t), t.deadLetters]).toEqual([{ a: '1 2' }, []])
  })

  test('equals a simple model under slow and failing calls, barriers and restarts', async () => {
    await fc.assert(
      fc.property(numbered, choices, async (events, chance) => {
        const failed = new Set()
        const read = async ({ version }) => {
          await ticks((version * 7) % 5)
          if (version % 3 === 0 && failed.size < failed.add(version).size) throw new Error('once')
          return String(version)
        }
        const t = await disturbed(
          enriching(read, { concurrency: 3 }),
          [...events.map((value) => [left, value]), '1m'],
          chance,
        )
        expect(seen(t)).toEqual(traced(events))
      }),
      PROPERTY,
    )
  })
})

describe('effect', () => {
  test('is called only for what is committed, never for what is undone', async () => {
    const calls = []
    const t = await testJob(
      jobOf(() => [
        foldInto(counts, count),
        effect(({ key, value }) => calls.push([value.count, t.get(counts, key).count])),
        map((change) => (change.value.count === 2 ? null.oops : change)),
      ]),
    )
    await t.send(left, event('a', 1))
    await t.send(left, event('a', 2))
    // What follows the effect failed, and that does not call it again.
    expect(calls).toEqual([
      [1, 1],
      [2, 2],
    ])
    expect(t.deadLetters).toHaveLength(1)
  })

  test.each([
    ['a refused connection', 2, refused],
    ['a run of failures', 50, new Error('503')],
  ])('%s is an outage, which dead-letters nothing', async (_, length, error) => {
    let down = true
    const t = await testJob(jobOf(() => [effect(() => (down ? Promise.reject(error) : undefined))]))
    await t.send(left, many(length))
    await t.advance('2m')
    expect(t.counts).toMatchObject({ waiting: length, deadLettered: 0 })
    down = false
    await t.advance('10s')
    expect(t.counts).toMatchObject({ waiting: 0, called: length })
  })

  test('many poisonous messages among good ones are no outage', async () => {
    const write = ({ key }) => (/0$/.test(key) ? sleep(5).then(() => null.oops) : undefined)
    const t = await testJob(jobOf(() => [effect(write, { concurrency: 200 })]))
    await t.send(left, many(200))
    expect(t.counts).toMatchObject({ called: 180, deadLettered: 20, waiting: 0 })
  })

  test('keeps to its rate across partitions', async () => {
    const t = await testJob(jobOf(() => [effect(() => {}, { rate: 10 })]))
    await t.send(left, many(30))
    await t.advance('1s')
    expect(t.counts.called).toBe(11)
    await t.advance('2s')
    expect(t.counts.called).toBe(30)
  })

  test('a backlog pauses the input', async () => {
    const t = await testJob(
      jobOf(() => [effect(() => Promise.reject(refused))]),
      { partitions: 1 },
    )
    await t.send(
      left,
      Array.from({ length: 10_500 }, (_, n) => event('a', n)),
    )
    expect(t.counts).toMatchObject({ read: 10_000, waiting: 10_000 })
  })

  test('what has been passed on stays so over a restart, while others that came with it still wait', async () => {
    const calls = []
    let down = true
    const write = ({ key }) => (down && /3$/.test(key) ? Promise.reject(refused) : void calls.push(key))
    const t = await testJob(
      jobOf(() => [effect(write), foldInto(counts, count)]),
      { partitions: 1 },
    )
    await t.send(left, [...many(100), ...many(100)])
    expect(t.counts).toMatchObject({ called: 180, waiting: 20 })
    await t.restart()
    expect(t.counts).toMatchObject({ called: 180, waiting: 20 })
    down = false
    await t.advance('10s')
    expect(calls.sort()).toEqual([...many(100), ...many(100)].map(({ key }) => key).sort())
    expect(many(100).map(({ key }) => t.get(counts, key).count)).toEqual(Array(100).fill(2))
  })

  test('a message that is too large to store is dead-lettered alone', async () => {
    const swell = map((message) => ({
      ...message,
      extra: 'x'.repeat(Number(message.key.slice(1)) * 600_000),
    }))
    const sizes = []
    const t = await testJob(
      jobOf(() => [swell, effect(({ extra }) => void sizes.push(extra.length))]),
      { partitions: 1 },
    )
    await t.send(
      left,
      ['k0', 'k1', 'k1', 'k99', 'k0'].map((key) => event(key, 1)),
    )
    expect(sizes.sort()).toEqual([0, 0, 600_000, 600_000])
    expect(t.deadLetters).toMatchObject([{ key: 'k99' }])
  })

  test('calls that share a promise each end with it, and each hears if it is given up', async () => {
    const aborted = []
    let batch = new Promise(() => {})
    const write = ({ key }, call) => {
      call.onAbort(() => aborted.push(key) === 3 && (batch = Promise.resolve()))
      return batch
    }
    const t = await testJob(jobOf(() => [effect(write, { timeout: '10ms' })]))
    await t.send(left, many(3))
    expect(aborted.sort()).toEqual(['k0', 'k1', 'k2'])
    expect(t.counts).toMatchObject({ called: 3, waiting: 0 })
  })

  test('reaches each message at least once, in order, under one key and sequence, through restarts', async () => {
    await fc.assert(
      fc.property(numbered, choices, async (events, chance) => {
        const received = new Map()
        const write = async ({ value }, { idempotencyKey, sequence }) => {
          expect(received.get(idempotencyKey) ?? { value, sequence }).toEqual({ value, sequence })
          received.set(idempotencyKey, { value, sequence })
          await ticks(value.version % 4)
        }
        const t = await disturbed(
          jobOf(() => [effect(write)]),
          events.map((value) => [left, value]),
          chance,
        )
        const calls = [...received.values()]
        expect(traced(calls.map(({ value }) => value))).toEqual(traced(events))
        expect(traced(calls.sort((a, b) => a.sequence - b.sequence).map(({ value }) => value))).toEqual(
          traced(events),
        )
        expect(t.counts).toMatchObject({ called: events.length, waiting: 0, deadLettered: 0 })
      }),
      PROPERTY,
    )
  })
})
