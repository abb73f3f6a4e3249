import { Kafka, logLevel, Partitioners } from 'kafkajs'
import { expect, onTestFinished, test } from 'vitest'
import { unique } from '../../engines/contract.js'
import { eventually } from '../../support/connection.js'
import { caseProject, to } from './support.js'

test('an input, a restore and a group that wait behind an open transaction say where, and go on after it', async () => {
  const project = await caseProject(
    { left: 2, right: 1, out: 1 },
    {
      reads: `from: { out }, run: ({ out }) => out.pipe(dropStale())`,
      restores: `from: { left }, run: ({ left }) => left.pipe(foldInto(traces, trace))`,
      joins: `from: { right }, run: ({ right }) => right.pipe(foldInto(copies, trace))`,
    },
  )
  await project.runToIdle()
  // Weir's own transactions time out before the warning is due.
  const producer = new Kafka({
    brokers: process.env.WEIR_BROKERS.split(','),
    logLevel: logLevel.NOTHING,
  }).producer({
    transactionalId: unique('hanging'),
    transactionTimeout: 300_000,
    createPartitioner: Partitioners.DefaultPartitioner,
    retry: { retries: 20 },
  })
  await producer.connect()
  onTestFinished(() => producer.disconnect())
  const open = await producer.transaction()
  const [out, traces, right, group] = ['out', 'traces', 'right', 'joins'].map(project.name)
  await open.send({ topic: out, messages: [{ key: 'lost', value: 'lost' }] })
  await open.send({ topic: traces, messages: [{ key: 'lost', value: 'lost', partition: 1 }] })
  await open.sendOffsets({
    consumerGroupId: group,
    topics: [{ topic: right, partitions: [{ partition: 0, offset: '9' }] }],
  })
  await project.send([...['a', 'd'].map((key) => to('left', key, 1)), to('right', 'a', 1)])

  const runner = project.start(['run'])
  const waits = () =>
    new Set(runner.output.stderr.match(/(?<=warning: ).*(?=, which has been open for over 30 s)/g))
  const expected = [
    `Reading topic "${out}" partition 0 waits for a transaction at offset 0`,
    `Reading topic "${traces}" partition 1 waits for a transaction at offset 0`,
    `Group "${group}" waits for a transaction that holds its offset of topic "${right}" partition 0`,
  ]
  await eventually(() => expect(waits()).toEqual(new Set(expected)), 90_000)
  await open.abort()
  await eventually(async () => expect(await project.seen('traces')).toEqual({ a: '1', d: '1' }))
  await eventually(async () => expect(await project.seen('copies')).toEqual({ a: '1' }))
}, 240_000)
