import * as fc from 'fast-check'
import { bufferTime, concatMap, merge, mergeAll, mergeMap, tap } from 'rxjs'
import { describe, expect, test } from 'vitest'
import { foldInto, job } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { choices, disturbed } from '../support/disturb.js'
import { count, counts, event, left, seen, trace, traces } from '../support/events.js'

/** Ways to call `check` on each message. */
const CHECKERS = {
  tap: (check) => [tap(check)],
  concatMap: (check) => [concatMap(async (message) => (check(message), message))],
  mergeMap: (check) => [mergeMap(async (message) => (check(message), message))],
  bufferTime: (check) => [
    bufferTime(5),
    concatMap(async (batch) => (batch.forEach(check), batch)),
    mergeAll(),
  ],
}

/** Each message is counted first, and then goes through `operators` to be traced. */
const twoTables = (operators, options = {}, fold = trace) =>
  job({
    name: 'failing',
    from: { left },
    run: ({ left }) =>
      merge(left.pipe(foldInto(counts, count)), left.pipe(...operators, foldInto(traces, fold))),
    ...options,
  })

function refuseBad({ value }) {
  if (value.text === 'bad') throw new Error('a bad one')
}

const range = (length) => Array.from({ length }, (_, at) => at + 1)
const lettersOf = (t) => t.deadLetters.map(({ value }) => value.event_id).sort()

/** Runs all that can be done without the clock moving, so that waits between retries stay. */
async function withoutWaiting(t, values) {
  t.enqueue(left, values)
  do await new Promise(setImmediate)
  while (t.simulation.step() || (await new Promise(setImmediate), t.simulation.step()))
}

test('a message is all or nothing: a second fold that throws undoes the first', async () => {
  const fold = (row, message) => (refuseBad(message), trace(row, message))
  const t = await testJob(twoTables([], {}, fold))
  await t.send(left, [event('a', 1), event('a', 2, 'bad'), event('a', 3), event('b', 1, 'bad')])
  await t.restart()
  expect([seen(t, counts), seen(t)]).toEqual([{ a: 2 }, { a: '1 3' }])
  expect(t.outputs).toHaveLength(4)
  expect(lettersOf(t)).toEqual(['a/2', 'b/1'])
})

test('an invalid row is dead-lettered at the first try, and changes nothing', async () => {
  let tries = 0
  const t = await testJob(twoTables([], {}, () => (tries++, { seen: 5 })))
  await t.send(left, event('a', 1))
  expect(t.deadLetters).toMatchObject([{ key: 'a', reason: expect.stringContaining('seen') }])
  expect([tries, seen(t, counts), seen(t)]).toEqual([1, {}, {}])
})

describe.each(Object.entries(CHECKERS))('with %s', (_, checker) => {
  test.each([false, true])(
    'a key waits in order for its retry, and others go on (restart: %s)',
    async (restart) => {
      let down = true
      const check = (message) => void (down && refuseBad(message))
      const t = await testJob(twoTables(checker(check)), { partitions: 1 })
      await withoutWaiting(t, [
        event('a', 1),
        event('a', 2, 'bad'),
        event('a', 3),
        event('b', 1),
        event('a', 4),
      ])
      expect([seen(t, counts), seen(t)]).toEqual([
        { a: 1, b: 1 },
        { a: '1', b: '1' },
      ])
      down = false
      if (restart) t.simulation.restart()
      await t.send(left, event('a', 5))
      expect([seen(t, counts), seen(t)]).toEqual([
        { a: 5, b: 1 },
        { a: '1 bad 3 4 5', b: '1' },
      ])
      expect(t.deadLetters).toEqual([])
    },
  )

  test("only the guilty message is dead-lettered, with its position and the user's frames", async () => {
    const t = await testJob(twoTables(checker(refuseBad)), { partitions: 1 })
    await t.send(
      left,
      range(20).map((version) => event('ab'[version % 2], version, version === 12 ? 'bad' : 'ok')),
    )
    expect(seen(t, counts)).toEqual({ a: 9, b: 10 })
    expect(seen(t)).toEqual({ a: Array(9).fill('ok').join(' '), b: Array(10).fill('ok').join(' ') })
    expect(t.deadLetters).toMatchObject([
      {
        key: 'a',
        topic: 'left',
        value: event('a', 12, 'bad'),
        reason: 'a bad one',
        headers: { 'weir-offset': '11' },
      },
    ])
    const frames = t.deadLetters[0].headers['weir-stack'].split('\n')
    expect(frames[0]).toContain('refuseBad')
    for (const frame of frames) expect(frame).toContain('failures.test.ts')
  })

  test('a busy poisonous key neither stops the job nor falls behind', async () => {
    const t = await testJob(twoTables(checker(refuseBad), { stopAfter: { inARow: 2 } }), { partitions: 1 })
    // One every 50 ms, while the tries of each span 750 ms.
    for (const version of range(120)) {
      await withoutWaiting(t, [event('poison', version, 'bad'), event('b', version)])
      t.simulation.now += 50
      expect(version - t.counts.deadLettered).toBeLessThanOrEqual(17)
    }
    await t.advance('1s')
    expect(t.deadLetters).toHaveLength(120)
    expect(seen(t, counts)).toEqual({ b: 120 })
  })

  test.each([
    ['a run', 150, () => true, /100 keys in a row failed/],
    ['a high share', 1000, (at) => at % 4 > 0, /501 of the last \d+ messages failed/],
  ])('%s of failing keys stops the job, and a fix loses nothing', async (_, total, fails, reason) => {
    const t = await testJob(twoTables(checker(refuseBad)))
    const events = range(total).map((at) => event(`k${at}`, 1, fails(at) ? 'bad' : 'ok'))
    const error = await t.send(left, events).catch((error) => error)
    expect(error.message).toMatch(reason)
    expect(error.message).toMatch(/a bad one.*failures\.test\.ts/)
    await t.restart(twoTables([]))
    expect(seen(t)).toEqual(Object.fromEntries(events.map(({ key, text }) => [key, text])))
    expect(Object.values(seen(t, counts))).toEqual(Array(total).fill(1))
    expect(t.deadLetters).toEqual([])
  })

  test('gives what a model does, under random failures, barriers and restarts', async () => {
    // A message fails this often before it works. Finding the guilty one of a batch can use up tries.
    const failures = fc.constantFrom(0, 0, 1, 2, Infinity)
    const plans = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), failures), { maxLength: 15 })
    await fc.assert(
      fc.property(plans, choices, async (plan, chance) => {
        const remaining = plan.map(([, failures]) => failures)
        const check = ({ version }) => {
          if (remaining[version]-- > 0) throw new Error('not now')
        }
        const sends = plan.map(([key], version) => [left, event(key, version)])
        const t = await disturbed(twoTables(checker(check)), sends, chance)

        const model = { counts: {}, traces: {}, letters: [] }
        for (const [version, [key, failures]] of plan.entries()) {
          if (failures === Infinity) {
            model.letters.push(`${key}/${version}`)
            continue
          }
          model.counts[key] = (model.counts[key] ?? 0) + 1
          model.traces[key] = `${model.traces[key] ?? ''} ${version}`.trim()
        }
        model.letters.sort()
        expect({ counts: seen(t, counts), traces: seen(t), letters: lettersOf(t) }).toEqual(model)
      }),
      { seed: 1, numRuns: 40 },
    )
  })
})

test('a message gets as many tries as the job says', async () => {
  let tries = 0
  const t = await testJob(
    twoTables([tap((message) => (tries++, refuseBad(message)))], { retry: { attempts: 5 } }),
  )
  await t.send(left, event('a', 1, 'bad'))
  expect([tries, lettersOf(t)]).toEqual([5, ['a/1']])
})

test.each([
  ['concatMap', concatMap],
  ['mergeMap', mergeMap],
])('a promise that hangs in %s times out, and costs only its own message', async (_, operator) => {
  const call = (message) => (message.value.text === 'bad' ? new Promise(() => {}) : Promise.resolve(message))
  const t = await testJob(twoTables([operator(call)], { timeout: '30ms', retry: { attempts: 2 } }), {
    partitions: 1,
  })
  await t.send(
    left,
    range(7).map((at) => event(`k${at}`, 1, at === 5 ? 'bad' : 'ok')),
  )
  expect(t.deadLetters).toMatchObject([{ key: 'k5', reason: expect.stringContaining('over 30 ms') }])
  expect(seen(t, counts)).toEqual({ k1: 1, k2: 1, k3: 1, k4: 1, k6: 1, k7: 1 })
})
