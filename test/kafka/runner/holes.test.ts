import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { expectedRows, orderEvents, seeded } from '../../../scripts/orders.js'
import { exampleProject } from '../../runner/scenarios.js'
import { eventually, kafkaAdmin } from '../../support/connection.js'
import { makeProject } from '../../support/project.js'

const ONE_PARTITION = { orders: 1, payments: 1, deliveries: 1 }
const placed = (count, first = 0) =>
  orderEvents(count, seeded(first), first).filter(({ topic }) => topic === 'orders')

async function started() {
  const project = await exampleProject({ kafka: true }, ONE_PARTITION)
  await project.send(placed(5))
  await project.runToIdle()
  return { ...project, admin: await kafkaAdmin(), group: project.name('order-status') }
}

test('an offset that retention has removed stops the job, with both numbers and the way on', async () => {
  const project = await started()
  await project.send(placed(5, 5))
  await project.admin.fetchTopicOffsets(project.name('orders'))
  await project.admin.deleteTopicRecords({
    topic: project.name('orders'),
    partitions: [{ partition: 0, offset: '9' }],
  })
  expect(await project.weir(['run', '--until-idle'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Offset 6 of .*orders partition 0 .* runs from 9 .*--skip-missing/),
  })
  expect(await project.runToIdle('--skip-missing')).toMatchObject({ folded: 2 })
})

test("offsets moved behind the state's back stop the job, and lost ones are taken from the state", async () => {
  const { admin, group, ...project } = await started()
  await admin.setOffsets({
    groupId: group,
    topic: project.name('orders'),
    partitions: [{ partition: 0, offset: '1' }],
  })
  expect(await project.weir(['run', '--until-idle'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/was moved to 1, but the job's state holds everything before 6/),
  })
  await admin.deleteGroups([group])
  expect(await project.runToIdle()).toMatchObject({ read: 0 })
})

test('local state from earlier topics of the same names is discarded', async () => {
  const { admin, group, ...project } = await started()
  const [state, copy] = ['.weir/state', 'copy'].map((folder) => join(project.dir, folder))
  cpSync(state, copy, { recursive: true })
  const topics = (await admin.listTopics()).filter((topic) => topic.includes(project.name('')))
  await admin.deleteGroups([group])
  await admin.deleteTopics({ topics })
  await eventually(async () => expect((await project.engine.describeTopics(topics)).size).toBe(0))

  const again = await exampleProject({ kafka: true, prefix: project.name('') }, ONE_PARTITION)
  const events = [
    ...placed(20, 100),
    ...placed(5).map((event) => ({ ...event, value: { ...event.value, occurred_at: 1 } })),
  ]
  await again.send(events.slice(0, 20))
  await again.runToIdle()
  rmSync(join(again.dir, '.weir/state'), { recursive: true })
  cpSync(copy, join(again.dir, '.weir/state'), { recursive: true })
  await again.send(events.slice(20))
  expect((await again.ok(['run', '--until-idle'])).stderr).toMatch(/rebuilding the local state/)
  expect(await again.rows('order-status')).toEqual(expectedRows(events))
})

test('changelogs are created compacted, and a table that retention would empty is refused', async () => {
  const project = await started()
  const own = await project.engine.describeTopics([project.group, `weir.${project.group}.state`])
  expect([...own.values()]).toMatchObject(Array(2).fill({ compacted: true, expires: false, partitions: 1 }))

  const other = await exampleProject({ kafka: true }, ONE_PARTITION)
  await other.engine.createTopics([{ name: other.name('order-status'), partitions: 1 }])
  expect((await other.weir(['run'])).stderr).toMatch(/Set its cleanup\.policy to compact/)
})

test('a missing topic is named, with the fix', async () => {
  const project = makeProject({ kafka: true })
  const { code, stderr } = await project.weir(['run'])
  expect(code).toBe(1)
  expect(stderr).toMatch(/^weir: error: .*Kafka has no topics ".*orders", .*--create-topics[^\n]*\n$/)
  await project.ok(['run', '--until-idle', '--create-topics'])
})
