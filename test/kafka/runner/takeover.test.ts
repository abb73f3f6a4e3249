import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFailed, test } from 'vitest'
import { expectedRows, orderEvents, seeded } from '../../../scripts/orders.js'
import { transactionalIdOf } from '../../../src/runner/fencing.js'
import { write } from '../../engines/contract.js'
import { config, exampleProject } from '../../runner/scenarios.js'
import { eventually, kafkaAdmin } from '../../support/connection.js'

const lastShare = ({ output }) => output.stderr.match(/running \d of 6.*/g)?.at(-1)

test("a new owner aborts what the group's dead members left open, and nobody else's transaction", async () => {
  const project = await exampleProject({ kafka: true })
  const { engine } = project
  const group = project.name('order-status')
  const runner = project.start(['run'])
  await eventually(() => expect(lastShare(runner)).toBeDefined())
  await engine.createTopics([{ name: project.name('other'), partitions: 1 }])
  const [{ instanceId }] = await engine.describeGroup(group)
  await runner.stop()

  const ids = {
    dead: transactionalIdOf({ group, instanceId: 'a'.repeat(16) }, '0'),
    formerThread: transactionalIdOf({ group, instanceId }, '7'),
    otherRegion: transactionalIdOf({ group: `${group}.eu`, instanceId: 'a'.repeat(16) }, '0'),
  }
  const producers = {}
  for (const [name, id] of Object.entries(ids)) {
    producers[name] = await engine.openProducer(id)
    await producers[name].send([write({ topic: project.name('other'), partition: 0 }, [name])])
  }
  const open = async () => {
    const found = []
    await engine.eachOpenTransaction(async (id) => void (id.includes(group) && found.push(id)))
    return found.sort()
  }
  expect(await open()).toEqual(Object.values(ids).sort())

  project.start(['run'])
  // All three began together, so the broker's timeout could not leave just this one.
  const ours = async () => (await open()).filter((id) => Object.values(ids).includes(id))
  await eventually(async () => expect(await ours()).toEqual([ids.otherRegion]))
  await producers.otherRegion.commit({ writes: [] })
  await expect(producers.dead.commit({ writes: [] })).rejects.toThrow(/another producer took over/)
  await Promise.all(Object.values(producers).map((producer) => producer.close()))
})

test.each([
  ['a standby takes over', true],
  ['tasks that stay where they are resume', false],
])('%s without a restore', async (_, standby) => {
  const project = await exampleProject({ kafka: true, files: config({ sessionTimeout: '6s' }) })
  project.edit('jobs/order-status.ts', (text) =>
    text.replace(`'30s'`, `'1h'`).replace('from:', `standby: ${standby}, from:`),
  )
  const events = orderEvents(300, seeded(6))
  const early = events.filter(({ value }) => value.version !== 2)
  const caughtUp = () => eventually(async () => expect((await project.progress('order-status')).lag).toBe(0))
  const shared = standby ? 'running 3 of 6 partitions, and standing by for 3' : 'running 3 of 6 partitions'
  const start = () => project.start(['run'])
  const survivor = start()
  await eventually(() => expect(lastShare(survivor)).toBeDefined())
  const other = start()
  onTestFailed(() => console.error(survivor.output.stderr, other.output.stderr))
  await eventually(() => expect([survivor, other].map(lastShare)).toEqual([shared, shared]))
  await project.send(early)
  await caughtUp()
  await sleep(5000)

  // With the start of its changelog gone, a restore would stop the job.
  const topic = project.name('order-status')
  const admin = await kafkaAdmin()
  const policy = (value) => ({ type: 2, name: topic, configEntries: [{ name: 'cleanup.policy', value }] })
  const rowsBefore = await project.rows('order-status')
  const partitions = [0, 1, 2, 3, 4, 5].map((partition) => ({ partition, offset: '1' }))
  await admin.alterConfigs({ validateOnly: false, resources: [policy('compact,delete')] })
  await eventually(() => admin.deleteTopicRecords({ topic, partitions }))
  await admin.alterConfigs({ validateOnly: false, resources: [policy('compact')] })

  if (standby) await other.stop('SIGKILL')
  else {
    // A new partition makes the group rebalance.
    await admin.createPartitions({ topicPartitions: [{ topic: project.name('orders'), count: 7 }] })
    await eventually(() => expect(survivor.output.stderr).toMatch(/now has 7 partitions[^]*running 3 of 6/))
  }
  await project.send(events.filter(({ value }) => value.version === 2))
  await eventually(async () => expect(await project.rows('order-status')).toEqual(expectedRows(events)))
  expect(rowsBefore).not.toEqual(expectedRows(events))
  expect(await survivor.stop()).toMatchObject({ code: 0 })
})
