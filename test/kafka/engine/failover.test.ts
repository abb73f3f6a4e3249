import { expect, it } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { Fenced } from '../../../src/ports/engine.js'
import { eventually, follow, join, unique, write } from '../../engines/contract.js'
import { newTopic, open, ownKafka, stockAdmin } from './support.js'

const kafka = ownKafka({ nodes: 3 })

it('loses and repeats nothing when a leader moves in the middle of a produce', async () => {
  const [engine, admin] = [await open(kafka), await stockAdmin(kafka)]
  const topic = unique('moved')
  await admin.createTopics({
    topics: [{ topic, replicaAssignment: [{ partition: 0, replicas: [1, 2] }] }],
    waitForLeaders: false,
  })
  await engine.createTopics([{ name: topic, partitions: 1 }])
  const at = { topic, partition: 0 }
  const reader = follow(engine, { ...at, offset: 0 })
  const producer = await engine.openProducer(unique('producer'))
  const leader = async () =>
    (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions[0].leader

  let moved = false
  const sent = []
  async function keepWriting() {
    for (let after = 0; after < 2; after += Number(moved)) {
      const texts = Array.from({ length: 200 }, (_, index) => String(sent.length + index))
      await producer.commit({ writes: [write(at, texts, 500)] })
      sent.push(...texts)
    }
  }
  async function move() {
    await eventually(() => expect(sent).not.toEqual([]))
    const partitionAssignment = [{ partition: 0, replicas: [2, 3] }]
    await admin.alterPartitionReassignments({ topics: [{ topic, partitionAssignment }] })
    await eventually(async () => expect(await leader()).toBe(2))
  }
  await Promise.all([keepWriting(), move().finally(() => (moved = true))])
  await eventually(() => expect(reader.values.at(-1)).toBe(sent.at(-1)))
  expect(reader).toMatchObject({ values: sent, errors: [] })
})

it('loses and repeats nothing when one broker of three is killed in the middle of a commit', async () => {
  const engine = await open(kafka)
  const { topic } = await newTopic(engine, {}, 6)
  const { topics } = await (await stockAdmin(kafka)).fetchTopicMetadata({ topics: [topic] })
  expect(topics[0].partitions.map(({ replicas }) => replicas.length)).toEqual([3, 3, 3, 3, 3, 3])
  const victim = kafka.nodes.find(({ id }) => id === topics[0].partitions[0].leader)

  const partitions = [0, 1, 2, 3, 4, 5].map((partition) => ({ topic, partition }))
  const readers = partitions.map((at) => follow(engine, { ...at, offset: 0 }))
  const group = unique('group')
  const member = join(engine, group, topic, { sessionTimeoutMs: 20_000 })
  await member.generation()
  const textsOf = (round) => Array.from({ length: 200 }, (_, index) => `${round}.${index}`)
  const rounds = 12

  let producer = await engine.openProducer(group)
  let killed
  for (let round = 0; round < rounds;) {
    const commit = producer.commit({
      writes: partitions.map((at) => write(at, textsOf(round), 500)),
      consumed: { member: member.generations.at(-1), offsets: [{ ...partitions[0], offset: round + 1 }] },
    })
    if (round === 4) killed ??= new Promise((done) => setTimeout(() => done(victim.kill()), 10))
    round = await commit.then(
      () => round + 1,
      // On a busy machine the election can outlast a call's patience. This is how a job then goes on.
      async (error) => {
        if (!(error instanceof Outage || error instanceof Fenced)) throw error
        await producer.close()
        producer = await eventually(() => engine.openProducer(group))
        return (await engine.committedOffsets(group, [partitions[0]], { stable: true }))[0]
      },
    )
  }
  await killed

  const expected = Array.from({ length: rounds }, (_, round) => textsOf(round)).flat()
  await eventually(() => expect(readers.map(({ values }) => values.at(-1))).toEqual(Array(6).fill('11.199')))
  for (const reader of readers) expect(reader).toMatchObject({ values: expected, errors: [] })
  expect(member.failures).toEqual([])
})
