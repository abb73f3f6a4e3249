import { filter, map } from 'rxjs'
import { describe, expect, test } from 'vitest'
import { avro, job, rekey, table, topic } from 'weir-streams'
import { isSagaTable, saga, sagaTable } from 'weir-streams/saga'
import { testJob } from 'weir-streams/testing'
import { outputsOf } from '../../src/runtime/topology.js'
import { Count, counts, Event, event, left, right } from '../support/events.js'

const sagas = sagaTable('sagas')
const out = topic('out', Event)

/** Step `a` sends "do a" and "undo a", and hears "a ok", "a no" and "a undone". `steps` may change any option. */
const sagaJob = (steps, options?) =>
  job({
    name: 'test',
    from: { left, right },
    run({ left, right }) {
      const heard = (text) => right.pipe(filter(({ value }) => value.text === text))
      const stepOf = ({ as, ...changes }) => ({
        command: { to: out, value: () => ({ text: `do ${as}` }) },
        success: heard(`${as} ok`),
        failure: heard(`${as} no`),
        timeout: '10s',
        compensation: { to: out, value: () => ({ text: `undo ${as}` }), success: heard(`${as} undone`) },
        ...changes,
      })
      const given = Object.entries(typeof steps === 'function' ? steps(right) : steps)
      const declare = (list) => given.reduce((all, [as, more]) => all.add(as, stepOf({ as, ...more })), list)
      return left.pipe(saga(sagas, declare, options))
    },
  })

async function started(steps, options?) {
  const t = await testJob(sagaJob(steps, options), { inputPartitions: { right: 5 } })
  await t.send(left, event('k', 1, 'start'))
  return Object.assign(t, {
    async hear(...texts) {
      // From a partition of another task, so that replies are forwarded.
      for (const [at, text] of texts.entries())
        await t.send(right, event('k', 1, text), { partition: at % 3 })
    },
    sent: () => t.published(out).map(({ text }) => text),
    ids: (text) => t.published(out).flatMap((sent) => (sent.text === text ? sent.event_id : [])),
    status: () => t.get(sagas, 'k')?.status,
  })
}

test('the table says where a saga is, and why', async () => {
  const t = await started((right) => ({
    a: {},
    b: {
      failure: right.pipe(
        filter(({ value }) => value.text === 'b no'),
        map((no) => ({ ...no, value: { reason: 'closed' } })),
      ),
    },
    c: {},
  }))
  expect(t.get(sagas, 'k')).toMatchObject({ status: 'running', step: 'a', why: null })
  await t.advance('1s')
  await t.hear('a ok')
  await t.advance('1s')
  await t.hear('b no')
  const at = '2030-01-01T00:00:02.000Z'
  expect(t.get(sagas, 'k')).toEqual({
    status: 'compensating',
    step: 'a',
    why: 'b failed: closed',
    started_at: '2030-01-01T00:00:00.000Z',
    updated_at: at,
    steps: [
      { name: 'a', outcome: 'compensating', at, why: null, compensations: 1 },
      { name: 'b', outcome: 'failed', at, why: 'failed: closed', compensations: 0 },
      { name: 'c', outcome: 'skipped', at, why: null, compensations: 0 },
    ],
  })
  expect([sagas, counts, out, null].map(isSagaTable)).toEqual([true, false, false, false])
})

test('compensations go in reverse, each under one id until it is confirmed, across restarts', async () => {
  const t = await started({ a: {}, b: {}, c: {} })
  await t.hear('a ok', 'b ok', 'c no')
  await t.restart()
  await t.advance('29s')
  expect(t.sent()).toEqual(['do a', 'do b', 'do c', 'undo b', 'undo b'])
  await t.hear('b undone', 'b undone', 'a undone')
  await t.advance('1d')
  expect(t.sent().slice(5)).toEqual(['undo a'])
  expect(new Set(t.ids('undo b')).size).toBe(1)
  expect(new Set(t.published(out).map(({ event_id }) => event_id)).size).toBe(5)
  expect(t.status()).toBe('compensated')
})

test('a success long after its timeout is compensated once, whatever `keep` is', async () => {
  const t = await started({ a: {}, b: {} }, { keep: '1s' })
  await t.advance('90d')
  expect(t.get(sagas, 'k')).toMatchObject({ status: 'compensated', why: 'a timed out' })
  await t.hear('a ok', 'a ok', 'a undone', 'a ok')
  expect(t.sent()).toEqual(['do a', 'undo a'])
  await t.advance('999ms')
  expect(t.status()).toBe('compensated')
  await t.advance('1ms')
  expect(t.rows(sagas)).toEqual({})
})

test('a last step that succeeds late and cannot be undone needs attention, and is kept', async () => {
  const t = await started({ a: {}, b: { compensation: undefined } }, { keep: '1s' })
  await t.hear('a ok')
  await t.advance('10s')
  await t.hear('a undone', 'b ok')
  await t.advance('1d')
  expect(t.get(sagas, 'k')).toMatchObject({ status: 'needs_attention', step: 'b', why: 'b timed out' })
})

test('replies wait for the start, and a start that is repeated a year later does nothing', async () => {
  const t = await testJob(sagaJob({ a: {}, b: {} }))
  await t.send(right, [event('k', 9, 'b ok'), event('k', 8, 'a ok')])
  expect(t.get(sagas, 'k').status).toBe('unstarted')
  await t.send(left, event('k', 1))
  await t.advance('365d')
  await t.send(left, [event('k', 1), event('k', 2)])
  expect(t.get(sagas, 'k').status).toBe('completed')
  expect(t.published(out).map(({ text }) => text)).toEqual(['do a', 'do b'])
  await t.shake({ runs: 5, shuffle: 'acrossTopics' })
})

test('a key that is used again after `keep` gets new ids, and no row looks stale downstream', async () => {
  const t = await started({ a: {} }, { keep: '1s' })
  await t.hear('a ok')
  await t.advance('1m')
  await t.send(left, event('k', 2))
  expect(new Set(t.ids('do a')).size).toBe(2)
  const versions = t.outputs.map(({ version }) => version)
  expect(t.outputs.map(({ value }) => value?.status)).toEqual(['running', 'completed', undefined, 'running'])
  expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b))
})

test("commands get the start and the replies whole, and a reply may come under another's key", async () => {
  const t = await started((right) => ({
    a: {
      success: right.pipe(
        filter(({ key }) => key === 'payment-1'),
        map((reply) => ({ ...reply, value: { big: 2n ** 60n, bytes: Buffer.from('é') } })),
        rekey(() => 'k'),
      ),
    },
    b: {
      command: { to: out, value: (start, { a }) => ({ text: `${start.text} ${a.bytes}`, version: a.big }) },
    },
  }))
  await t.restart()
  await t.send(right, event('payment-1', 1))
  expect(t.published(out)[1]).toMatchObject({ key: 'k', text: 'start é', version: 2n ** 60n })
})

test('a command that cannot be made is a dead letter, and the charge is refunded once that is redriven', async () => {
  const t = await started({ a: {}, b: { command: { to: out, value: () => undefined } } })
  await t.hear('a ok')
  expect(t.deadLetters).toMatchObject([
    { reason: expect.stringMatching(/command of step 'b' must return an event/) },
  ])
  await t.advance('10s')
  await t.redrive()
  expect(t.sent()).toEqual(['do a', 'undo a'])
})

describe('a deploy', () => {
  test('adds and retires steps for new sagas only', async () => {
    const t = await started({ a: {}, b: {} })
    await t.restart(sagaJob({ c: {}, a: {}, b: { retired: true } }))
    await t.hear('a ok', 'c ok', 'b ok')
    expect([t.status(), t.sent()]).toEqual(['completed', ['do a', 'do b']])
    await t.send(left, event('new', 1))
    expect(t.get(sagas, 'new').steps.map(({ name }) => name)).toEqual(['c', 'a'])
  })

  test('renames a step, and its compensation keeps its id', async () => {
    const t = await started({ a: {}, b: {} })
    await t.hear('a ok', 'b no')
    await t.restart(sagaJob({ z: { as: 'a', formerly: 'a' }, b: {} }))
    await t.advance('10s')
    expect(t.get(sagas, 'k').step).toBe('z')
    const [id] = t.ids('undo a')
    expect(t.ids('undo a')).toEqual([id, id])
  })

  test.each([
    ['renames a step without saying so', '1s', { z: { as: 'a' }, b: {} }, /formerly: 'a'/],
    ['does so after it has timed out', '1m', { z: { as: 'a' }, b: {} }, /formerly: 'a'/],
    ['removes a step that is still to come', '1s', { a: {} }, /'b'.*retired: true/],
  ])('stops the job if it %s, and loses nothing', async (_, wait, steps, error) => {
    const t = await started({ a: {}, b: {} })
    await t.advance(wait)
    await t.restart(sagaJob(steps))
    await expect(t.hear('a ok')).rejects.toThrow(error)
    await t.restart(sagaJob({ z: { as: 'a', formerly: 'a' }, b: { retired: true } }))
    expect(t.sent()).toEqual(['do a', wait === '1s' ? 'do b' : 'undo a'])
  })

  test('stops the job if it drops the name under which a reply was forwarded', async () => {
    const t = await started({ a: {} })
    await t.restart(sagaJob({ z: { as: 'a' } }))
    await expect(t.hear('a ok')).rejects.toThrow(/formerly: 'a'/)
    await expect(t.restart(sagaJob({ a: {} }))).rejects.toThrow(/formerly: 'z'/)
    await t.restart(sagaJob({ a: { formerly: 'z' } }))
    expect(t.status()).toBe('completed')
  })

  test('stops the job if it removes a compensation that is under way', async () => {
    const t = await started({ a: {}, b: {} })
    await t.hear('a ok', 'b no')
    await t.restart(sagaJob({ a: { compensation: undefined }, b: {} }))
    await expect(t.advance('10s')).rejects.toThrow(/'a', which has lost its compensation/)
  })
})

test('its topics and its table are known before it runs', () => {
  expect(outputsOf(sagaJob({ a: {} }))).toMatchObject({ topics: [out], tables: [sagas] })
})

const value = () => ({})
test.each([
  [{}, /has no steps/],
  [{ a: { retired: true } }, /has no steps/],
  [{ 'a b': {} }, /name of a step/],
  [{ a: {}, b: { formerly: 'a' } }, /step name 'a' twice/],
  [{ a: { compensate: {} } }, /step 'a' of saga 'sagas' has no option "compensate"/],
  [{ a: { timeout: undefined } }, /timeout of step 'a'.*a duration/],
  [{ a: { timeout: '0s' } }, /above zero/],
  [{ a: { command: undefined } }, /command of step 'a'/],
  [{ a: { command: { to: counts, value } } }, /"to" in the command of step 'a'.*a topic\(\)/],
  [{ a: { command: { to: out, value: {} } } }, /"value" in the command.*a function/],
  [{ a: { success: right } }, /success of step 'a'.*one of run's sources/],
  [{ a: { compensation: { to: out, value } } }, /success of the compensation/],
  [{ a: { compensation: { to: topic('bare', Count), value } } }, /bare, which has no id field/],
  [(right) => ({ a: { success: right, failure: right } }), /both success of 'a' and failure of 'a'/],
])('mistake %# in the steps is refused at load', async (steps, error) => {
  await expect(testJob(sagaJob(steps))).rejects.toThrow(error)
})

test('so is a table that is not its own, or whose rows would expire', () => {
  for (const wrong of [counts, table('t', avro(sagas.schema.definition), { expireAfter: '1d' })])
    expect(() => saga(wrong, (steps) => steps)).toThrow(/a sagaTable\(\)/)
})
