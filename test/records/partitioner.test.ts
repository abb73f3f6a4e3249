import * as fc from 'fast-check'
import kafkajs from 'kafkajs'
import { expect, it } from 'vitest'
import { murmur2, partitionOf } from '../../src/records/partitioner.js'

it.each([
  ['354afe16-939a-4ea8-8e17-8bb0840b6886', 10, 4],
  ['f562ac3b-2224-4e25-a0ab-56094e10c239', 10, 5],
  ['100:48069', 12, 9],
])('puts %s, of %i partitions, on %i as Java does', (key, partitions, expected) => {
  expect(partitionOf(key, partitions)).toBe(expected)
})

it("agrees with kafkajs's Java-compatible partitioner on any text", async () => {
  const theirs = kafkajs.Partitioners.DefaultPartitioner()
  const agrees = (key, count) => {
    const partitionMetadata = Array.from({ length: count }, (_, partitionId) => ({ partitionId, leader: 0 }))
    return partitionOf(key, count) === theirs({ topic: 't', partitionMetadata, message: { key } })
  }
  const key = fc.string({ unit: 'binary', minLength: 1 })
  await fc.assert(fc.property(key, fc.integer({ min: 1, max: 100 }), agrees), { seed: 4, numRuns: 500 })
})

it('hashes a range as it hashes those bytes alone', async () => {
  const agrees = (before, key, after) =>
    murmur2(Buffer.concat([before, key, after]), before.length, before.length + key.length) === murmur2(key)
  await fc.assert(fc.property(fc.uint8Array(), fc.uint8Array(), fc.uint8Array(), agrees), { seed: 5 })
})
