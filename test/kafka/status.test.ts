import { expect, test } from 'vitest'
import { numbered, rewindProject } from '../rewind/support.js'
import { kinds, lifeScenario, readerOf, statusScenarios } from '../status/scenarios.js'
import { eventually, kafkaAdmin } from '../support/connection.js'
import { makeProject } from '../support/project.js'
import { API, startProxy } from './engine/proxy.js'

statusScenarios(true)
lifeScenario(true)
// Here too, as it is too slow for the quick tests.
lifeScenario(false)

test('finds the place of a job whose group Kafka has forgotten, and warns of retention', async () => {
  const project = await rewindProject(true, 'events.pipe(add(() => 1))', { partitions: 1 })
  const admin = await kafkaAdmin()
  const status = async () => (await readerOf(project).read())[0]
  await project.send(numbered('a', 1, 6))
  await project.run()
  await admin.deleteGroups([project.job])
  const raw = { timestamp: Date.now() - 6 * 86_400_000 }
  await project.send(numbered('a', 6, 9).map((event) => ({ ...event, raw })))
  await eventually(async () => expect((await status()).lag.records).toBe(3))
  expect(kinds(await status())).toEqual(['stopped', 'retention', 'lag'])

  await admin.deleteTopicRecords({
    topic: project.name('events'),
    partitions: [{ partition: 0, offset: '8' }],
  })
  const lost = await status()
  expect(lost.inputs[0]).toMatchObject({ lost: 2, lag: { records: 1 } })
  expect(kinds(lost)).toEqual(['stopped', 'lostInput', 'lag'])
})

test('shows how far a restore has got, and the job then goes on from where it was', async () => {
  const project = await rewindProject(true, 'events.pipe(add(() => 1))', { partitions: 1 })
  const reader = readerOf(project)
  const status = async () => (await reader.read())[0]
  await project.send(numbered('ab', 1, 4))
  await project.run()
  await project.send(numbered('a', 4, 5))

  const { id } = (await project.engine.describeTopics([project.name('sums')])).values().next().value
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  const heldBack = []
  proxy.request = (key, frame, { upstream }) =>
    key === API.fetch &&
    frame.includes(Buffer.from(id, 'base64url')) &&
    heldBack.push(() => upstream.write(frame)) > 0
  project.start(['run', '--threads', '1'], {
    env: { WEIR_DATA: 'elsewhere', WEIR_BROKERS: proxy.brokers[0] },
  })
  await eventually(async () => expect((await status()).restore?.done).toBeGreaterThan(0), 30_000)
  const { state, restore, lag } = await status()
  expect({ state, tasks: restore.tasks, lag: lag.records }).toEqual({
    state: 'restoring',
    tasks: [0],
    lag: 1,
  })
  expect(restore.done).toBeLessThan(restore.total)

  proxy.request = undefined
  for (const pass of heldBack) pass()
  await eventually(async () =>
    expect(await status()).toMatchObject({ state: 'running', restore: null, lag: { records: 0 } }),
  )
  expect(await project.sums()).toEqual({ a: 4, b: 3 })
})

test('--watch waits out an outage, in which a single look fails and says why', async () => {
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  const project = makeProject({ kafka: true, env: { WEIR_BROKERS: proxy.brokers[0] } })
  const { output } = project.start(['status', '--watch', '--json'])
  await eventually(() => expect(output.stdout).toContain('never run'))
  proxy.request = (_key, _frame, link) => link.cut()
  expect(await project.weir(['status'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(proxy.brokers[0]),
  })
  await eventually(() => expect(output.stderr).toContain('warning'))
  const shown = output.stdout.length
  proxy.request = undefined
  await eventually(() => expect(output.stdout.length).toBeGreaterThan(shown))
})
