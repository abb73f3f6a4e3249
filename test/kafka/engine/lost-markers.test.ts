import { expect, it } from 'vitest'
import { eventually, join, unique, write } from '../../engines/contract.js'
import { open, ownKafka, stockAdmin, values } from './support.js'

// Kafka 4.3 and 4.4 write no marker to a partition that has no leader when its transaction ends.
const kafka = ownKafka({
  nodes: 3,
  properties: {
    'offsets.topic.replication.factor': 1,
    'transaction.abort.timed.out.transaction.cleanup.interval.ms': 3_600_000,
  },
})

it('transactions that end while a partition has no leader keep their outcome', async () => {
  const [engine, admin] = [await open(kafka), await stockAdmin(kafka)]
  const leadersOf = async (topic) =>
    (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions
  const topicOn = async (...nodes) => {
    const topic = unique('markers')
    const replicaAssignment = nodes.map(({ id }, partition) => ({ partition, replicas: [id] }))
    await admin.createTopics({ topics: [{ topic, replicaAssignment }], waitForLeaders: false })
    await engine.createTopics([{ name: topic, partitions: nodes.length }])
    return topic
  }
  const [victim, survivor] = kafka.nodes
  const elsewhere = { topic: await topicOn(survivor), partition: 0 }
  await engine.describeGroup('any')
  const { partitionId } = (await leadersOf('__consumer_offsets')).find(({ leader }) => leader === victim.id)
  // A one-letter name is its own hash.
  const group = [...'abc'].find((name) => name.charCodeAt(0) % 3 === partitionId)
  const membership = join(engine, group, elsewhere.topic, { sessionTimeoutMs: 60_000 })
  await membership.generation()

  const names = ['committed', 'aborted', 'replaced', 'gone', 'goneAborted', 'wentOn', 'troubled', 'foreign']
  const topic = await topicOn(...names.map(() => victim))
  const cases = {}
  for (const [partition, name] of names.entries()) {
    const id = unique(name === 'foreign' ? 'other' : 'weir.test')
    // Each has its own idea of who leads what.
    const producer = await (await open(kafka)).openProducer(id)
    const at = { topic, partition }
    await producer.send([write(at, ['first'])])
    cases[name] = { id, producer, at }
  }
  const { committed, aborted, replaced, gone, goneAborted, wentOn, troubled, foreign } = cases
  // This one gets no further than its offset.
  const reading = { id: unique('weir.test') }
  const consumed = { member: membership.generations.at(-1), offsets: [{ ...elsewhere, offset: 79 }] }
  const tooLarge = write(elsewhere, ['x'.repeat(2 ** 20)], 2 ** 22)
  reading.producer = await engine.openProducer(reading.id)
  await expect(reading.producer.commit({ writes: [tooLarge], consumed })).rejects.toThrow('too large')

  await victim.kill()
  for (const { address } of kafka.nodes.slice(1)) {
    const view = await open({ brokers: [address] })
    await eventually(() => view.eachOpenTransaction(async () => {}))
  }
  for (const { producer } of [committed, gone, wentOn, troubled, foreign])
    await producer.commit({ writes: [] })
  for (const { producer } of [aborted, goneAborted, reading]) await producer.close()
  await engine.openProducer(replaced.id)
  for (const text of ['a', 'b', 'c']) await wentOn.producer.commit({ writes: [write(elsewhere, [text])] })
  await victim.restart()

  const reach = { topics: [topic], group }
  const reopened = ({ id }) => eventually(() => engine.openProducer(id, reach))
  const holdsOpen = async (at) => {
    const [{ high, partition }] = (await admin.fetchTopicOffsets(topic)).filter(
      ({ partition }) => partition === at.partition,
    )
    return Number(high) < (await engine.listOffsets([{ topic, partition }], 'end'))[0]
  }
  for (const { at } of Object.values(cases))
    await eventually(async () => expect(await holdsOpen(at)).toBe(true))

  // A new producer's abort takes nothing along, and its commit brings nothing back.
  const aborting = await reopened(committed)
  await aborting.send([write(committed.at, ['second'])])
  await aborting.close()
  expect(await values(engine, committed.at)).toEqual(['first'])
  for (const { id, at } of [aborted, replaced]) {
    await (await reopened({ id })).commit({ writes: [write(at, ['second'])] })
    expect(await values(engine, at)).toEqual(['second'])
  }
  await reopened(reading)
  expect(await engine.committedOffsets(group, [elsewhere], { stable: true })).toEqual([undefined])

  // Nor does the abort of one that lived through it. The move makes its next write fail at first.
  const partitionAssignment = [{ partition: troubled.at.partition, replicas: [survivor.id] }]
  await admin.alterPartitionReassignments({ topics: [{ topic, partitionAssignment }] })
  await eventually(async () => expect(await admin.listPartitionReassignments({})).toEqual({ topics: [] }))
  await troubled.producer.send([write(troubled.at, ['second'])])
  await troubled.producer.close()
  expect(await values(engine, troubled.at)).toEqual(['first'])

  // A job's look at its topics ends the rest, but no transaction that is under way or is not Weir's.
  const underWay = await reopened(committed)
  await underWay.send([write(committed.at, ['third'])])
  await engine.endHangingTransactions(reach)
  for (const { at } of [gone, wentOn]) expect(await values(engine, at)).toEqual(['first'])
  expect(await values(engine, goneAborted.at)).toEqual([])
  for (const { at } of [committed, foreign]) expect(await holdsOpen(at)).toBe(true)
}, 240_000)
