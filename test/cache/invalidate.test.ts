import * as fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { foldInto, job, table } from 'weir-streams'
import { invalidate, memoryCache } from 'weir-streams/cache'
import { testJob } from 'weir-streams/testing'
import menuCache from '../../jobs/menu-cache.js'
import { menus } from '../../schemas/topics.js'
import { Event, event, jobOf, left, traces } from '../support/events.js'
import { HOUR } from './contract.js'

const rows = table('rows', Event)
const keysOf = ({ key, value }) => [`row:${key}`, value && `text:${value.text ?? value.seen}`]

/** `taken` gives the keys invalidated since it was last called, with a `-` before those that are gone. */
function watchedCache() {
  const cache = memoryCache()
  const sent = vi.spyOn(cache.open().store, 'invalidate')
  const taken = () =>
    sent.mock.calls
      .splice(0)
      .flatMap(([batch]) => batch.map(({ key, floor }) => (floor.gone ? `-${key}` : key)))
  return { cache, sent, taken }
}

const overRows = (cache, options?) =>
  job({ name: 'test', from: { rows }, run: ({ rows }) => rows.pipe(invalidate(cache, keysOf, options)) })

test('the example deletes a menu that has changed, and keeps no state for it', async () => {
  const cache = memoryCache()
  const t = await testJob(menuCache, { inject: { cache } })
  const menu = (version) => ({ event_id: `${version}`, key: 'r1', version, prices_cents: {} })
  await cache.getOrLoad('menu:r1', () => menu(1), HOUR)
  await t.send(menus, menu(2))
  expect(await cache.getOrLoad('menu:r1', () => menu(2), HOUR)).toEqual(menu(2))
  expect(t.outputs).toMatchObject([{ value: menu(2) }])
  const { log, context } = t.simulation
  const stored: string[] = []
  log.read(context.plan.stateTopic, (record) => stored.push(String(record.record().key)))
  expect(stored.join()).toContain('invalidate')
  expect(stored.join()).not.toContain('invalidate-keys')
})

test.each([undefined, false])(
  "after foldInto, the old row's keys go too (remember: %s)",
  async (remember) => {
    const { cache, taken } = watchedCache()
    const fold = (_, { value }) => (value.text === 'delete' ? null : { seen: value.text })
    const t = await testJob(jobOf(() => [foldInto(traces, fold), invalidate(cache, keysOf, { remember })]))
    await t.send(left, [event('a', 1, 'x'), event('a', 2, 'y'), event('a', 3, 'delete')])
    expect(taken()).toEqual(['row:a', 'text:x', '-text:x', 'row:a', 'text:y', '-text:y', '-row:a'])
    expect(t.outputs[1]).toMatchObject({ value: { seen: 'y' }, previous: { seen: 'x' } })
    expect(t.outputs[1]).not.toHaveProperty('formerCacheKeys')
  },
)

test("a table's old keys are remembered across a restart, a rewind of its owner and a delete", async () => {
  const { cache, sent, taken } = watchedCache()
  const t = await testJob(overRows(cache))
  await t.send(rows, event('a', 9, 'x'))
  await t.restart()
  taken()
  await t.send(rows, event('a', 2, 'y'), { headers: { 'weir-epoch': '1' } })
  expect(sent.mock.lastCall[0][1].floor).toEqual({ epoch: 1, version: 2, gone: false })
  expect(taken()).toEqual(['-text:x', 'row:a', 'text:y'])
  await t.send(rows, null, { key: 'a', headers: { 'weir-epoch': '1' } })
  expect(taken()).toEqual(['-text:y', '-row:a'])
  await t.send(rows, event('a', 1, 'z'), { headers: { 'weir-epoch': '1' } })
  expect(taken()).toEqual(['row:a', 'text:z'])
})

test('in any order of arrival, a new version invalidates the keys of the latest before it', async () => {
  const order = fc.shuffledSubarray([1, 2, 3, 4, 5], { minLength: 2 })
  const property = fc.property(order, async (versions) => {
    const { cache, taken } = watchedCache()
    const t = await testJob(overRows(cache), { partitions: 1 })
    for (const version of versions) await t.send(rows, event('a', version))
    taken()
    await t.send(rows, event('a', 6))
    expect(taken()).toContain(`-text:${Math.max(...versions)}`)
  })
  await fc.assert(property, { seed: 1, numRuns: 15 })
})

test('remember sets how long keys are remembered', async () => {
  const { cache, taken } = watchedCache()
  const t = await testJob(overRows(cache, { remember: '1h' }))
  await t.send(rows, event('a', 1, 'x'))
  await t.advance('1d')
  await t.send(rows, event('a', 2, 'y'))
  expect(taken()).toEqual(['row:a', 'text:x', 'row:a', 'text:y'])
})

test('a failing cache keeps its keys waiting, and only a bad key makes a dead letter', async () => {
  const { cache, sent, taken } = watchedCache()
  const t = await testJob(jobOf(() => [invalidate(cache, ({ value }) => value.text)]))
  sent.mockRejectedValue(new Error('WRONGPASS'))
  await t.send(left, [event('a', 1, 'x'), event('b', 1, '')])
  await t.advance('2m')
  expect(t.counts.waiting).toBe(1)
  expect(t.deadLetters).toMatchObject([{ key: 'b', reason: expect.stringContaining('non-empty string') }])
  sent.mockReset()
  await t.advance('1m')
  expect(taken()).toEqual(['x'])
  expect(t.outputs).toHaveLength(1)
})
