import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { unique, write } from '../../engines/contract.js'
import { eventually, kafkaAdmin } from '../../support/connection.js'
import { Count, Event, event } from '../../support/events.js'
import { jsonLines, makeProject } from '../../support/project.js'
import { startKafka } from '../../services/index.js'
import { API, startProxy } from '../engine/proxy.js'
import { caseProject, range, to } from './support.js'

const TRACING = `from: { left }, run: ({ left }) => left.pipe(foldInto(traces, trace))`
const loseDisk = ({ dir }) => rmSync(join(dir, '.weir/state'), { recursive: true })

test("a restore ignores start: 'new', and ends on a marker or an aborted batch with the right rows", async () => {
  const project = await caseProject({ left: 1 }, { main: `start: 'new', ${TRACING}` })
  await project.runToIdle()
  for (const version of [1, 2]) {
    await project.send([to('left', 'a', version)])
    await project.runToIdle()
    loseDisk(project)
  }
  const aborter = await project.engine.openProducer(unique('aborter'))
  const changelogs = [project.name('traces'), `weir.${project.name('main')}.state`]
  await aborter.send(changelogs.map((topic) => write({ topic, partition: 0 }, ['a'])))
  await aborter.close()
  await project.send([to('left', 'a', 3)])
  await project.runToIdle()
  expect(await project.seen()).toEqual({ a: '1 2 3' })
})

test("a changelog's first records go in the middle of a restore, and the lost history is reported", async () => {
  const project = await caseProject({ left: 1 }, { main: TRACING })
  const topic = project.name('traces')
  // More than one fetch brings.
  await project.send(range(40).map((at) => to('left', `key-${at}`, 1, 'restored'.padEnd(100_000, '.'))))
  await project.runToIdle()
  loseDisk(project)

  const admin = await kafkaAdmin()
  async function setPolicy(value) {
    await admin.alterConfigs({
      resources: [{ type: 2, name: topic, configEntries: [{ name: 'cleanup.policy', value }] }],
    })
  }
  async function deleteStart() {
    await setPolicy('compact,delete')
    await admin.fetchTopicOffsets(topic)
    await eventually(() => admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '35' }] }))
  }
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  let deleted
  proxy.reply = (key, frame, { client }) => {
    if (key !== API.fetch || deleted || !frame.includes('restored...')) return false
    deleted = deleteStart().then(() => client.write(frame))
    return true
  }
  const { code, stderr } = await project.weir(['run', '--until-idle'], {
    env: { WEIR_BROKERS: proxy.brokers[0] },
  })
  await deleted
  expect(stderr).toMatch(/Offset \d+ of .*traces partition 0 .* runs from 35 .*state is gone.*--skip-missing/)
  expect(code).toBe(1)
})

test('the cluster is made anew and the local disk survives: its state is neither used nor served', async (context) => {
  const job = `import { avro, foldInto, job, table, topic } from 'weir-streams'
    const input = topic('@@input', avro(${JSON.stringify(Event.definition)}), { partitions: 1 })
    const counts = table('@@counts', avro(${JSON.stringify(Count.definition)}))
    export default job({ name: '@@count', from: { input },
      run: ({ input }) => input.pipe(foldInto(counts, (row) => ({ count: (row?.count ?? 0) + 1 }))) })`
  const project = makeProject({ kafka: true, files: { 'jobs/order-status.ts': job } })
  const other = await startKafka()
  context.onTestFinished(() => other.stop())
  async function countOn(env, keys) {
    const input = jsonLines(keys.map((key) => event(key, 1)))
    await project.ok(['publish', project.name('input'), '--create-topics'], { env, input })
    const { stderr } = await project.ok(['run', '--until-idle'], { env })
    const { lines } = await project.ok(['read', project.name('counts'), '--json'], { env })
    return { stderr, counts: Object.fromEntries(lines.map(({ key, value }) => [key, value.count])) }
  }
  expect((await countOn({}, ['a', 'a', 'old'])).counts).toEqual({ a: 2, old: 1 })
  const env = { WEIR_BROKERS: other.brokers[0] }
  expect((await countOn(env, ['a'])).counts).toEqual({ a: 1 })
  expect(await project.weir(['get', project.name('counts'), 'old', '--json'], { env })).toMatchObject({
    code: 1,
    stdout: expect.not.stringContaining('count"'),
  })
}, 300_000)
