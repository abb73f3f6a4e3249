import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { fromPubSub, toPubSub } from 'weir-streams/pubsub'
import { fromRedisChannel, fromRedisStream, toRedisStream } from 'weir-streams/redis'
import { testJob } from 'weir-streams/testing'
import { Arrivals } from '../../src/connectors/bridges/arrivals.js'
import { batched } from '../../src/connectors/bridges/outbound.js'
import { isBefore } from '../../src/connectors/bridges/redis/groups.js'
import { left, PROPERTY } from '../support/events.js'

const bridge = { name: 'in', stream: 's', to: left }
const entry = (id, text, key = null) => ({
  format: 1,
  id,
  key,
  data: Buffer.from(text),
  fields: [],
  fault: null,
})

async function through(options, entries) {
  const job = fromRedisStream({ ...bridge, ...options })
  const t = await testJob(job, { partitions: 1 })
  await t.send(job.from.inbox, entries)
  return t.published(left).map(({ key, text }) => `${key} ${text}`)
}

test('a repeated id is dropped, and a key comes from the event before the entry', async () => {
  const first = entry('1', '{"key":"own","text":"a"}', 'sent')
  const others = [entry('2', '{"text":"b"}', 'sent'), entry('3', '{"key":7,"value":{"text":"c"}}', 'sent')]
  expect(await through({}, [first, ...others, first])).toEqual(['own a', 'sent b', '7 c'])
})

test('map makes an event or skips the entry, and key gives it a key', async () => {
  const map = ({ data }) => (data.length > 1 ? { text: data.toString() } : undefined)
  expect(await through({ map, key: () => 5 }, [entry('1', 'x'), entry('2', 'yes')])).toEqual(['5 yes'])
})

test('a run of entries that cannot be read stops the bridge', async () => {
  const entries = Array.from({ length: 100 }, (_, at) => entry(String(at), 'not JSON'))
  await expect(through({}, entries)).rejects.toThrow(/100 keys in a row/)
})

test.each([
  [() => fromRedisStream({ ...bridge, streams: 's' }), /has no option "streams"/],
  [() => fromRedisStream({ ...bridge, to: 'left' }), /to of fromRedisStream\(\) must be a topic/],
  [() => fromRedisStream({ ...bridge, start: '1h' }), /'oldest' or 'new'/],
  [() => fromRedisChannel({ name: 'in', to: left }), /channel of .* must be a name/],
  [() => fromPubSub({ name: 'in', to: left, subscription: 'projects/p/topics/abc' }), /subscriptions/],
  [() => toPubSub({ topic: 'a b' }), /topic of toPubSub/],
  [() => toRedisStream({ stream: 's', keep: '1h', maxLength: 5 }), /only one/],
  [() => toRedisStream({ stream: 's', field: 'key' }), /other than 'key'/],
])('a bad option is refused: %#', (declare, message) => expect(declare).toThrow(message))

test('stream ids are ordered by both their numbers', async () => {
  const part = fc.oneof(fc.bigInt(0n, 11n), fc.bigInt(0n, 2n ** 64n - 1n))
  await fc.assert(
    fc.property(part, part, part, part, (a, b, c, d) => {
      expect(isBefore(`${a}-${b}`, `${c}-${d}`)).toBe(a < c || (a === c && b < d))
    }),
    PROPERTY,
  )
})

test('arrivals are read in order, in bounded batches, before their failure', async () => {
  const arrivals = new Arrivals()
  const sizes = [...Array(2001).fill(1), 2 ** 24, 1]
  sizes.forEach((length, id) => arrivals.push({ id, data: { length } }))
  arrivals.end(new Error('lost'))
  const batches = [await arrivals.take(0), await arrivals.take(0), await arrivals.take(0)]
  expect(batches.map(({ length }) => length)).toEqual([2000, 2, 1])
  expect(batches.flat().map(({ id }) => id)).toEqual([...sizes.keys()])
  await expect(arrivals.take(0)).rejects.toThrow('lost')
})

test('a batch out is limited in count and in length', async () => {
  const sizes = []
  const send = batched(async (batch) => sizes.push(batch.length))
  const lengths = [...Array(1001).fill(1), 2 ** 21, 1]
  await Promise.all(lengths.map((length) => send({ key: 'k', data: { length } })))
  expect(sizes).toEqual([1000, 1, 1, 1])
})
