import { merge } from 'rxjs'
import { expect, test } from 'vitest'
import {
  avro,
  foldInto,
  inVersionOrder,
  job,
  join,
  json,
  oneOf,
  perKey,
  publishTo,
  table,
  topic,
} from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { z } from 'zod'
import couriers, { onShift, shifts } from '../../jobs/couriers-on-shift.js'
import ratings, { stars, v1, v2 } from '../../jobs/order-ratings.js'
import { whenReady } from '../../src/base/errors.js'
import { sourceOf } from '../../src/client/shown-record.js'
import { record } from '../avro/support.js'
import { open, proto, user } from './support.js'

const Plain = z.object({ key: z.string(), meta: z.object({ seq: z.number(), event_id: z.string() }) })
const meta = (seq) => ({ seq, event_id: `e${seq}` })

test('every format is parked, joined, stored, dead-lettered and redriven', async () => {
  const a = topic('a', Plain, { version: 'meta.seq' })
  const b = topic('b', proto('shop.Order'), { version: 'meta.seq' })
  const c = topic('c', user(), { version: { header: 'seq' } })
  const users = table('users', user())
  const seen = table('seen', proto('shop.Order'))
  const fold = (row, { version }) => ({ sizes: [...(row?.sizes ?? []), version] })
  const t = await testJob(
    job({
      name: 'test',
      from: { a, b, c, users },
      run: ({ a, b, c, users }) =>
        merge(a, b, c).pipe(
          inVersionOrder({ deadline: '30s' }),
          join(users, { deadline: '1h' }),
          foldInto(seen, fold),
        ),
    }),
  )
  await t.send(c, { key: 'k', count: 1 }, { headers: { seq: '3' } })
  await t.send(b, { key: 'k', meta: meta(2) })
  await t.restart()
  await t.advance('31s')
  expect(t.deadLetters.map(({ value }) => value.meta?.seq ?? value.count)).toEqual([2, 1])
  await t.send(a, { key: 'k', meta: meta(1) })
  await t.redrive()
  await t.restart()
  await t.send(users, { key: 'k', count: 0 })
  await t.restart()
  expect(t.get(seen, 'k').sizes).toEqual([1, 2, 3])
  expect(t.deadLetters).toEqual([])
})

test('publishTo fills nested fields and headers, and private state may be plain JSON', async () => {
  const from = topic('from', Plain, { version: 'meta.seq' })
  const Nested = avro(record({ meta: record({ owner: 'long', uid: 'string' }, 'Meta'), n: 'int' }))
  const nested = topic('nested', Nested, { key: 'meta.owner', id: 'meta.uid', keyFormat: 'long' })
  const header = (header) => ({ header })
  const roles = { key: header('k'), id: header('i'), version: header('v'), time: header('t') }
  const headed = topic('headed', z.object({ n: z.number() }), roles)
  const counter = perKey({
    state: json(z.object({ n: z.number() })),
    onMessage: (_, context) => context.setState({ n: 1 }),
  })
  const one = () => ({ n: 1 })
  const t = await testJob(
    job({
      name: 'test',
      from: { from },
      run: ({ from }) => from.pipe(publishTo(nested, one), publishTo(headed, one), counter),
    }),
  )
  await t.send(from, { key: '42', meta: meta(7) }, { timestamp: 1000 })
  expect(t.deadLetters).toEqual([])
  const id = expect.stringMatching(/^[\da-f-]{36}$/)
  expect(t.published(nested)).toEqual([{ meta: { owner: 42, uid: id }, n: 1 }])
  const [{ headers }] = t.rig.read(sourceOf(headed))
  expect(headers).toEqual({ k: '42', i: id, v: '7', t: '1970-01-01T00:00:01.000Z' })

  const reader = await testJob(job({ name: 'test', from: { headed }, run: ({ headed }) => headed }))
  await reader.sendRaw(headed, '{"n":1}', { headers })
  await reader.sendRaw(headed, '{"n":1}', { headers: { k: '42', t: '1700000000000' } })
  expect(reader.outputs).toMatchObject([
    { key: '42', id: headers.i, version: 7, timestamp: 1000 },
    { timestamp: 17e11 },
  ])
  expect(() => topic('x', Nested, { key: 'meta.ownr' })).toThrow("meta's fields are: owner, uid")
})

test.each([
  ['int', '-2', 'fffffffe'],
  ['long', '9007199254740993', '0020000000000001'],
  [avro({ type: 'string' }), '42', '0000000001043432'],
  [avro(record({ id: 'long' })), '42', '000000000154'],
  [avro(record({ b: 'int', a: 'string' })), '{"a":"x","b":1}', '0000000001020278'],
])('the key format %j writes %s as %s', async (keyFormat, key, hex) => {
  const { codec } = open(Plain, undefined, { keyFormat })
  const bytes = await whenReady(() => codec.encodeKey(key))
  expect(bytes.toString('hex')).toBe(hex)
  expect(codec.keys.decode(bytes, 0, bytes.length)).toBe(key)
})

test("42 and '42' are one key, whatever their bytes and partitions", async () => {
  const Row = z.object({ n: z.number() })
  const formats = ['string', 'int', 'long', avro({ type: 'int' })]
  const inputs = formats.map((keyFormat, at) => topic(`in${at}`, Row, { keyFormat }))
  const counting = (sums) =>
    job({
      name: 'test',
      from: { ...inputs },
      run: (streams) =>
        merge(...Object.values(streams)).pipe(foldInto(sums, (row) => ({ n: (row?.n ?? 0) + 1 }))),
    })
  const sums = table('sums', Row)
  const t = await testJob(counting(sums), { partitions: 6 })
  for (const input of inputs) for (const key of [42, '42']) await t.send(input, { n: 0 }, { key })
  expect(t.rows(sums)).toEqual({ 42: { n: 8 } })
  for (const key of ['042', 2 ** 31])
    await expect(t.send(inputs[1], { n: 0 }, { key })).rejects.toThrow('a whole number of 32 bits')
  await expect(testJob(counting(table('sums', Row, { keyFormat: 'int' })))).rejects.toThrow(
    'Remove its keyFormat',
  )
})

test('a type that is not listed can pass, and so leaves no gap in the versions', async () => {
  const [A, B] = ['A', 'B'].map((name) => avro(record({ key: 'string', version: 'int' }, name)))
  const ordering = (events) =>
    job({
      name: 'test',
      from: { events },
      run: ({ events }) => events.pipe(inVersionOrder({ deadline: '1m' })),
    })
  const events = topic('events', oneOf({ A, B }))
  const t = await testJob(ordering(events))
  await t.send(events, [
    { $type: 'A', key: 'k', version: 3 },
    { $type: 'B', key: 'k', version: 2 },
  ])
  await t.restart(ordering(topic('events', oneOf({ A }, { others: 'pass' }))))
  await t.send(events, { $type: 'A', key: 'k', version: 1 })
  expect(t.outputs.map(({ value }) => value.$type)).toEqual(['A', 'other', 'A'])
})

test('couriers-on-shift', async () => {
  const t = await testJob(couriers)
  await t.send(shifts, [
    { $type: 'ShiftStarted', courier_id: 'a', zone: 'north' },
    { $type: 'ShiftStarted', courier_id: 'b', zone: 'south' },
    { $type: 'ShiftEnded', courier_id: 'a', deliveries: 9 },
  ])
  expect(t.rows(onShift)).toEqual({ b: { courier_id: 'b', zone: 'south' } })
})

test('order-ratings', async () => {
  const t = await testJob(ratings)
  await t.send(v2, { order_id: 'a', stars: 4 })
  await t.send(v1, [
    { order_id: 'a', liked: true },
    { order_id: 'b', liked: false },
  ])
  expect([t.get(stars, 'a').stars, t.get(stars, 'b').stars]).toEqual([4, 1])
})
