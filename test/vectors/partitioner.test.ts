import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { murmur2, partitionOf } from '../../src/records/partitioner.js'

const vectors = JSON.parse(readFileSync('../shared/vectors/kafka-murmur2/vectors.json', 'utf8'))

test.each(vectors)(`hashes $key as Kafka's Java client does`, ({ key, murmur2: hash }) => {
  expect(murmur2(Buffer.from(key))).toBe(hash)
  expect(murmur2(Buffer.from(`ab${key}c`), 2, 2 + key.length)).toBe(hash)
  expect(partitionOf(key, 12)).toBe((hash & 0x7fffffff) % 12)
})
