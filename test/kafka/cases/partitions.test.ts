import { crc32 } from '@node-rs/crc32'
import { expect, test } from 'vitest'
import { eventually, kafkaAdmin } from '../../support/connection.js'
import { byKey, caseProject, range, to } from './support.js'

const KEYS = range(60).map((at) => `key-${at}`)
const ORDERED = `from: { left, right }, run: ({ left, right }) =>
  merge(left, right).pipe(inVersionOrder({ deadline: '1h' }), foldInto(traces, trace))`
const places = (records) => Object.fromEntries(records.map(({ key, partition }) => [key, partition]))

test("inputs hashed by Java and by librdkafka are joined, and what is written goes to Java's partitions", async () => {
  const project = await caseProject(
    { left: 10, right: 10, out: 12 },
    {
      main: `from: { left, right }, run: ({ left, right }) =>
        left.pipe(join(right, { deadline: '1h' }), publishTo(out), foldInto(traces, trace))`,
    },
  )
  const keys = ['354afe16-939a-4ea8-8e17-8bb0840b6886', 'f562ac3b-2224-4e25-a0ab-56094e10c239', '100:48069']
  const byCrc = (key) => ({ partition: crc32(key) % 10 })
  expect(keys.slice(0, 2).map(byCrc)).toEqual([{ partition: 9 }, { partition: 6 }])
  await project.send(
    keys.flatMap((key, at) => [
      to('left', key, 1, 'detail', at === 0 ? byCrc(key) : {}),
      to('right', key, 1, 'header', at === 0 ? {} : byCrc(key)),
    ]),
  )
  expect(await project.runToIdle()).toMatchObject({ waiting: 0, deadLettered: 0 })
  expect(await project.seen()).toEqual(byKey(keys, () => 'detail+header'))
  expect(places(await project.records(project.name('traces')))).toMatchObject({ [keys[0]]: 4, [keys[1]]: 5 })
  expect(places(await project.published())).toMatchObject({ '100:48069': 9 })
})

test('inputs of 5 and 8 partitions give the table that aligned inputs give', async () => {
  const events = KEYS.flatMap((key) => [4, 1, 3, 2].map((n) => to(n % 2 ? 'left' : 'right', key, n)))
  const run = async (partitions) => {
    const project = await caseProject(partitions, { main: ORDERED })
    await project.send(events)
    const { forwarded } = await project.runToIdle()
    return {
      forwarded,
      rows: await project.seen(),
      at: places(await project.records(project.name('traces'))),
    }
  }
  const [aligned, misaligned] = await Promise.all([run({ left: 8, right: 8 }), run({ left: 5, right: 8 })])
  expect(aligned).toMatchObject({ forwarded: 0, rows: byKey(KEYS, () => '1 2 3 4') })
  expect(misaligned.forwarded).toBeGreaterThan(0)
  expect(misaligned).toEqual({ ...aligned, forwarded: misaligned.forwarded })
})

test("partitions that an input gains while the job runs are read from their start, even with start: 'new'", async () => {
  const project = await caseProject({ left: 2, right: 4 }, { main: `start: 'new', ${ORDERED}` })
  project.start(['run'])
  await eventually(async () => {
    const last = { topic: project.name('right'), partition: 3 }
    const all = range(4).map((partition) => ({ ...last, partition }))
    expect(await project.engine.committedOffsets(project.name('main'), all)).toEqual([0, 0, 0, 0])
  })
  await project.send(KEYS.flatMap((key) => [to('left', key, 1), to('right', key, 3)]))
  await project.caughtUp()

  // Some go to tasks that have read this topic, and some to tasks that have not.
  const admin = await kafkaAdmin()
  await admin.createPartitions({ topicPartitions: [{ topic: project.name('left'), count: 7 }] })
  await eventually(async () => {
    const found = await project.engine.describeTopics([project.name('left')])
    expect(found.get(project.name('left')).partitions).toBe(7)
  })
  await project.send(KEYS.map((key, at) => to('left', key, 2, '2', { partition: at % 7 })))
  await eventually(async () => expect(await project.seen()).toEqual(byKey(KEYS, () => '1 2 3')), 20_000)
})

test('equal Avro keys with different schema ids, and the same key as text, are one key', async () => {
  const project = await caseProject({ left: 4, right: 4 }, { main: ORDERED })
  const register = async (topic, schema) => {
    const subject = `${project.name(topic)}-key`
    const response = await fetch(`${process.env.WEIR_REGISTRY}/subjects/${subject}/versions`, {
      method: 'POST',
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: JSON.stringify({ schema: JSON.stringify(schema) }),
    })
    return (await response.json()).id
  }
  const ids = [
    await register('left', 'string'),
    await register('right', { type: 'string', 'avro.java.string': 'String' }),
  ]
  expect(new Set(ids).size).toBe(2)
  // Confluent's framing, then the text's length as Avro writes it.
  const keyed = (id, key) => {
    const framed = Buffer.concat([Buffer.of(0, 0, 0, 0, 0, key.length * 2), Buffer.from(key)])
    framed.writeInt32BE(id, 1)
    return { raw: { key: framed } }
  }
  await project.send(
    KEYS.flatMap((key) => [
      to('left', key, 1, '1', keyed(ids[0], key)),
      to('right', key, 2, '2', keyed(ids[1], key)),
      to('left', key, 3),
    ]),
  )
  expect((await project.runToIdle()).forwarded).toBeGreaterThan(0)
  expect(await project.seen()).toEqual(byKey(KEYS, () => '1 2 3'))
})
