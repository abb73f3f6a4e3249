import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { fromRedisStream } from 'weir-streams/redis'
import { log } from '../../../src/base/log.js'
import { streamSender } from '../../../src/connectors/bridges/redis/senders.js'
import { startRedis } from '../../services/redis.js'
import { left } from '../../support/events.js'

let redis
// Redis trims whole nodes.
beforeAll(async () => void (redis = await startRedis({ args: ['--stream-node-max-entries', '1'] })))
afterAll(() => redis.stop())

function open(stream, options = {}) {
  const source = fromRedisStream({ name: 'in', url: redis.url, stream, to: left, ...options }).intake('in')
  onTestFinished(() => source.close())
  return source
}
const texts = async (source) => (await source.read()).map(({ data }) => data.toString())
async function fill(stream, ...values) {
  for (const [at, value] of values.entries()) await redis.call('xadd', stream, `${at + 1}-0`, 'value', value)
}

test('an entry that a former owner is given during a read is not overtaken', async () => {
  const blocked = (count) =>
    expect.poll(() => redis.call('info', 'clients')).toContain(`blocked_clients:${count}`)
  const [former, owner] = [open('race'), open('race')]
  await Promise.all([former.read(), owner.read()])
  const stolen = texts(former)
  await blocked(1)
  const read = texts(owner)
  await blocked(2)
  await fill('race', 'first', 'second')
  expect(await stolen).toEqual(['first'])
  expect(await read).toEqual(['first', 'second'])
})

test("an entry's id is the same when it comes again, and differs between streams", async () => {
  await Promise.all([fill('a', 'same'), fill('b', 'same')])
  const idIn = async (stream) => (await open(stream).read())[0].id
  expect(await idIn('a')).toBe(await idIn('a'))
  expect(await idIn('a')).not.toBe(await idIn('b'))
})

test('the options id and start are followed', async () => {
  await fill('own', '{"n":7}', 'broken')
  const entries = await open('own', { id: ({ json }) => json().n }).read()
  expect(entries.map(({ id }) => id)).toEqual(['7', expect.stringMatching(/^2-0#/)])
  expect(await texts(open('own', { group: 'late', start: 'new' }))).toEqual([])
})

test('entries that were trimmed before they were read are reported', async () => {
  const warn = vi.spyOn(log, 'warn').mockImplementation(() => {})
  await fill('short', 'a')
  const source = open('short')
  await source.read()
  await source.acknowledge()
  for (const value of ['b', 'c', 'd']) await redis.call('xadd', 'short', 'maxlen', 1, '*', 'value', value)
  expect(await texts(open('short'))).toEqual(['d'])
  expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringMatching(/2 entries were removed/))
})

test('trimming by age spares what a group still needs, and trimming by length does not', async () => {
  async function leftAfter(trimming) {
    await streamSender(redis.url, 'old', 'value', trimming)({ id: 'i', key: 'k', data: 'new' })
    return (await redis.call('xrange', 'old', '-', '+')).map(([, fields]) => fields.at(-1)).join(' ')
  }
  const keep = { keepMs: 60_000 }
  await fill('old', 'a', 'b', 'c', 'd')
  await redis.call('xgroup', 'create', 'old', 'slow', 0)
  expect(await leftAfter(keep)).toBe('a b c d new')
  await redis.call('xreadgroup', 'group', 'slow', 'one', 'count', 3, 'streams', 'old', '>')
  await redis.call('xack', 'old', 'slow', '1-0', '3-0')
  expect(await leftAfter(keep)).toBe('b c d new new')
  expect(await leftAfter({ maxLength: 4 })).toBe('d new new new')
  await redis.call('xgroup', 'destroy', 'old', 'slow')
  expect(await leftAfter(keep)).toBe('new new new new')
})
