import { describe, expect, it } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { write } from '../../engines/contract.js'
import { newProducer, newTopic, open, ownKafka } from './support.js'

const kafka = { brokers: process.env.WEIR_BROKERS.split(',') }

describe('refusals', () => {
  it('name a record that is too large, a bad topic name and a bad setting', async () => {
    const engine = await open(kafka)
    const at = await newTopic(engine, { 'max.message.bytes': '1000' })
    const commit = (await newProducer(engine)).commit({ writes: [write(at, ['x'.repeat(2000)])] })
    await expect(commit).rejects.toThrow(new RegExp(`${at.topic}.*too large.*max.message.bytes`))
    await expect(engine.createTopics([{ name: 'a b', partitions: 1 }])).rejects.toThrow(/"a b".*not allowed/)
    await expect(newTopic(engine, { 'retention.mss': '1' })).rejects.toThrow(/Unknown topic config.*mss/)
    await expect(engine.listOffsets([{ ...at, partition: 1 }], 'end')).rejects.toThrow('has no partition 1')
  })
})

describe("one broker with Kafka's default replication", () => {
  const single = ownKafka({
    properties: { 'offsets.topic.replication.factor': 3, 'transaction.state.log.replication.factor': 3 },
  })

  it('is told which settings to change', async () => {
    const engine = await open(single)
    const calls = [engine.openProducer('mine'), engine.committedOffsets('team', [await newTopic(engine)])]
    for (const error of await Promise.all(calls.map((call) => call.catch((error) => error)))) {
      expect(error).toBeInstanceOf(Outage)
      expect(error.message).toMatch(/offsets.topic.replication.factor.*transaction.state.log.* set to 1/)
    }
  })
})
