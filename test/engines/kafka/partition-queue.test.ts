import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { drain, PartitionQueue } from '../../../src/engines/kafka/writing/partition-queue.js'
import { BATCH } from '../../../src/records/batch.js'

const [NOT_LEADER, TIMED_OUT, OUT_OF_ORDER] = [6, 7, 45]

function batchOf(count, size = BATCH.records) {
  const bytes = Buffer.alloc(size)
  bytes.writeInt32BE(count, BATCH.count)
  return bytes
}

/** Kafka's rules for sequence numbers: any at first, then the next one or a repeat of the last five. */
function append(log, { bytes, sequence }) {
  const repeat = log.slice(-5).find((entry) => entry.sequence === sequence)
  if (repeat) return { code: 0, baseOffset: repeat.baseOffset }
  const last = log.at(-1)
  if (last && sequence !== (last.sequence + last.count) % 2 ** 31) return { code: OUT_OF_ORDER }
  const baseOffset = last ? last.baseOffset + last.count : 0
  log.push({ bytes, sequence, baseOffset, count: bytes.readInt32BE(BATCH.count) })
  return { code: 0, baseOffset }
}

describe('producing', () => {
  it('stores each batch once and in order, whatever fails, and across the wrap of sequence numbers', async () => {
    const counts = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 20, size: 'max' })
    const fault = fc.constantFrom('none', 'none', 'none', 'none', 'refused', 'storedAnyway', 'replyLost')
    const property = fc.property(
      fc.array(counts, { minLength: 1, maxLength: 3 }),
      fc.array(fault, { maxLength: 80, size: 'max' }),
      fc.constantFrom(0, 2 ** 31 - 20),
      async (partitions, faults, firstSequence) => {
        const given = partitions.map((counts) => counts.map((count) => batchOf(count)))
        const logs = given.map(() => [])
        const ends = given.map(() => [])
        const queues = given.map((batches, partition) => {
          const queue = new PartitionQueue('t', partition)
          queue.nextSequence = firstSequence
          queue.add({ batches }, (end) => ends[partition].push(end))
          return queue
        })
        let turn = 0
        const send = async (batches) => {
          const met = batches.map(() => faults[turn++])
          const results = batches.map((batch, index) => {
            if (met[index] === 'refused') return { ...batch, code: NOT_LEADER }
            const result = append(logs[batch.partition], batch)
            return { ...batch, ...result, ...(met[index] === 'storedAnyway' && { code: TIMED_OUT }) }
          })
          if (met.includes('replyLost')) throw new Outage('lost')
          return results
        }
        while (queues.some(({ batches }) => batches.length > 0))
          await drain(queues, send).catch((error) => expect(error).toBeInstanceOf(Outage))

        logs.forEach((log, partition) => {
          expect(log.map(({ bytes }) => given[partition].indexOf(bytes))).toEqual([
            ...given[partition].keys(),
          ])
          expect(ends[partition]).toEqual(log.map(({ baseOffset, count }) => baseOffset + count))
          expect(log.every(({ sequence }) => sequence < 2 ** 31)).toBe(true)
        })
      },
    )
    await fc.assert(property, { seed: 14, numRuns: 400 })
  })

  it('keeps several requests in flight, each of a bounded size', async () => {
    const bytes = batchOf(1, 2 ** 20)
    const queues = Array.from({ length: 120 }, (_, partition) => new PartitionQueue('t', partition))
    for (const queue of queues) queue.add({ batches: [bytes, bytes] }, () => {})
    const seen = { inFlight: 0, mostInFlight: 0, sizes: [] }
    await drain(queues, async (batches) => {
      seen.sizes.push(batches.length)
      seen.mostInFlight = Math.max(seen.mostInFlight, ++seen.inFlight)
      await new Promise(setImmediate)
      seen.inFlight--
      return batches.map((batch) => ({ ...batch, code: 0, baseOffset: 0 }))
    })
    expect(seen).toMatchObject({ mostInFlight: 5, sizes: Array(30).fill(8) })
  })
})
