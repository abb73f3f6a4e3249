import { describe, expect, it } from 'vitest'
import { OffsetOutOfRange } from '../../../src/ports/engine.js'
import { eventually, follow, readAll, write } from '../../engines/contract.js'
import { kafkaTool } from '../../services/index.js'
import { newProducer, newTopic, open, ownKafka, stockAdmin, values } from './support.js'

const kafka = ownKafka({ properties: { 'log.cleaner.backoff.ms': 100 } })

describe('reading from Kafka', () => {
  it.each(['gzip', 'snappy', 'lz4', 'zstd'])("decodes %s as Java's producer writes it", async (codec) => {
    const engine = await open(kafka)
    // Uncompressed, the long line would be refused. It also takes several blocks.
    const at = await newTopic(engine, { 'max.message.bytes': '100000' })
    const lines = ['first', 'long '.repeat(60_000), ...Array.from({ length: 500 }, (_, n) => `line ${n}`)]
    const options = [
      '--bootstrap-server',
      kafka.brokers[0],
      '--topic',
      at.topic,
      '--compression-codec',
      codec,
    ]
    await kafkaTool('console-producer', options, lines.join('\n'))
    expect(await values(engine, at)).toEqual(lines)
  })

  it('gives exactly the committed records from any offset, among interleaved transactions', async () => {
    const engine = await open(kafka)
    const at = await newTopic(engine)
    const [outer, inner, steady] = await Promise.all([0, 1, 2].map(() => newProducer(engine)))
    const zeroKey = (text) => [write(at, [{ key: Buffer.alloc(4), value: Buffer.from(text) }])]
    await outer.commit({ writes: zeroKey('a') })
    for (const producer of [outer, inner, outer, inner]) await producer.send(zeroKey('lost'))
    await steady.commit({ writes: zeroKey('b') })
    await inner.close()
    await outer.send(zeroKey('lost'))
    await outer.close()
    await steady.commit({ writes: zeroKey('c') })
    const all = await readAll(engine, at)
    expect(all.map(({ value }) => String(value))).toEqual(['a', 'b', 'c'])
    for (let from = 1; from <= all.at(-1).offset; from++)
      expect(await readAll(engine, at, from)).toEqual(all.filter(({ offset }) => offset >= from))
  })

  it('reaches the end of a compacted log that holds gaps, markers and empty batches', async () => {
    const engine = await open(kafka)
    const at = await newTopic(engine, {
      'cleanup.policy': 'compact',
      'segment.ms': '50',
      'min.cleanable.dirty.ratio': '0',
      'delete.retention.ms': '0',
    })
    const row = (key, value) => ({ key: Buffer.from(key), value: value && Buffer.from(value) })
    const producer = await newProducer(engine)
    await producer.commit({ writes: [write(at, [row('kept', 'old'), row('gone', 'old')])] })
    const [afterKept] = await producer.commit({
      writes: [write(at, [row('kept', 'new'), row('gone', 'new')])],
    })
    await producer.commit({ writes: [write(at, [row('gone', null)])] })
    // Only a write closes a segment for the cleaner, which keeps a live producer's last batch, emptied.
    await eventually(async () => {
      const aborter = await newProducer(engine)
      await aborter.send([write(at, [row('kept', 'lost')])])
      await aborter.close()
      expect(await values(engine, at)).toEqual(['new'])
    })
    const [end] = await engine.listOffsets([at], 'end')
    for (let from = afterKept - 1; from < end; from++) expect(await values(engine, at, from)).toEqual([])
  })

  it('gets batches larger than a fetch asks for, from several partitions at once', async () => {
    const engine = await open(kafka)
    const { topic } = await newTopic(engine, { 'max.message.bytes': '5000000' }, 3)
    const partitions = [0, 1, 2].map((partition) => ({ topic, partition }))
    const records = [10, 3_000_000, 10, 2_000_000].map((size) => ({ key: null, value: Buffer.alloc(size) }))
    await (await newProducer(engine)).commit({ writes: partitions.map((at) => write(at, records)) })
    for (const read of await Promise.all(partitions.map((at) => readAll(engine, at))))
      expect(read.map(({ value }) => value.length)).toEqual([10, 3_000_000, 10, 2_000_000])
  })

  it('reports an offset that was deleted, with both ends of the log', async () => {
    const engine = await open(kafka)
    const at = await newTopic(engine)
    await (await newProducer(engine)).commit({ writes: [write(at, ['a', 'b', 'c', 'd'])] })
    await values(engine, at)
    const admin = await stockAdmin(kafka)
    await admin.fetchTopicOffsets(at.topic)
    await admin.deleteTopicRecords({ topic: at.topic, partitions: [{ partition: 0, offset: '3' }] })
    const reader = follow(engine, { ...at, offset: 1 })
    await eventually(() => expect(reader.errors).toEqual([expect.any(OffsetOutOfRange)]))
    expect(reader.errors[0]).toMatchObject({ position: { offset: 1 }, logStart: 3, logEnd: 5 })
  })

  it('ends when its topic is deleted, and never reads on in a new topic of that name', async () => {
    const [engine, other] = [await open(kafka), await open(kafka)]
    const at = await newTopic(engine)
    const [watching, paused] = [engine, other].map((each) => follow(each, { ...at, offset: 0 }))
    await eventually(() => expect([watching.slices.length, paused.slices.length]).toEqual([1, 1]))
    paused.following.pause()
    await (await stockAdmin(kafka)).deleteTopics({ topics: [at.topic] })
    await eventually(() => expect(String(watching.errors)).toMatch(/does not exist/))
    await engine.createTopics([{ name: at.topic, partitions: 1 }])
    await (await newProducer(engine)).commit({ writes: [write(at, ['a'])] })
    paused.following.resume()
    await eventually(() => expect(String(paused.errors)).toMatch(/deleted and created again|does not exist/))
    expect(paused.values).toEqual([])
    expect(await values(other, at)).toEqual(['a'])
  })
})
