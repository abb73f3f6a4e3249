import { expect, test } from 'vitest'
import { jobFile, numbered, rewindProject } from '../../rewind/support.js'
import { kafkaTool } from '../../services/kafka-tools.js'
import { eventually, kafkaAdmin } from '../../support/connection.js'

const counting = (each) => `events.pipe(add(() => ${each}))`

/** Key a has 10 from before the snapshot "early", 10 from before "late", and 10 from after it. */
async function withHistory(kafka) {
  const project = await rewindProject(kafka, counting(10), { partitions: 1 })
  for (const [version, snapshot] of ['early', 'late', undefined].entries()) {
    await project.send(numbered('a', version, version + 1))
    await project.run()
    if (snapshot) await project.snapshot(snapshot)
  }
  project.deploy(counting(1))
  const own = ['state', 'undo', 'marks'].map((part) => `weir.${project.job}.${part}`)
  const ends = () =>
    project.engine.listOffsets(
      own.map((topic) => ({ topic, partition: 0 })),
      'end',
    )
  /** Runs a rewind that must change nothing. */
  async function harmless(args, options) {
    const before = await ends()
    const result = await project.weir(['rewind', project.job, '--to', ...args], options)
    expect(await ends()).toEqual(before)
    return result
  }
  async function refusal(...args) {
    const { code, stderr } = await harmless([...args, '--yes'])
    expect(code).toBe(1)
    return stderr
  }
  return { ...project, harmless, refusal }
}

async function deleteRecords(admin, topic, offset) {
  await admin.fetchTopicOffsets(topic)
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: String(offset) }] })
}

test('lost input is refused with the earliest point, from which older state stays', async () => {
  const [project, admin] = [await withHistory(true), await kafkaAdmin()]
  await deleteRecords(admin, project.name('events'), 4)
  const stderr = await project.refusal('early')
  expect(stderr).toMatch(
    /nothing was changed:\n.*events partition 0 is needed from offset 2, and now begins at 4/,
  )
  expect(await project.refusal('start')).toContain('use --to start --skip-missing')
  expect((await project.ok(['snapshot', project.job])).stdout).toMatch(
    /^early .* no longer usable.*\nlate .* usable until/,
  )

  await project.rewind(/The earliest point .* --to (\S+Z)/.exec(stderr)[1])
  await project.run()
  expect(await project.sums()).toEqual({ a: 21 })
  await project.rewind('start', '--skip-missing')
  await project.run()
  expect(await project.sums()).toEqual({ a: 1 })
})

test('lost undo entries, a deleted table and a deleted input are refused, each with a way on that works', async () => {
  const [project, admin] = [await withHistory(true), await kafkaAdmin()]
  const deleteTopic = async (name) => {
    await admin.deleteTopics({ topics: [project.name(name)] })
    await eventually(async () =>
      expect((await project.engine.describeTopics([project.name(name)])).size).toBe(0),
    )
  }
  await deleteRecords(admin, `weir.${project.job}.undo`, -1)
  expect(await project.refusal('late')).toMatch(
    /undo entries of partition 0 have expired[^]*--to start rebuilds/,
  )

  await project.snapshot('whole')
  await deleteTopic('sums')
  expect(await project.refusal('whole')).toMatch(/sums has been deleted since[^]*--to start rebuilds/)
  await project.rewind('start')
  await project.run()
  expect(await project.sums()).toEqual({ a: 3 })

  await deleteTopic('events')
  expect(await project.refusal('start')).toMatch(/events has been deleted since[^]*--to start --skip-missing/)
  await project.create({ events: 1 })
  await project.send(numbered('b', 0, 2))
  expect(await project.refusal('1s')).toContain('events has been deleted since')
  await project.rewind('start', '--skip-missing')
  await project.run()
  expect(await project.sums()).toEqual({ b: 2 })
})

test("a table that the job has left, and that was deleted, is in no rewind's way", async () => {
  const [project, admin] = [await rewindProject(true, counting(1), { partitions: 1 }), await kafkaAdmin()]
  await project.run()
  project.deploy(`events.pipe(w.foldInto(copies, () => ({ sum: 1 })))`)
  await project.run()
  await project.snapshot('moved')
  await admin.deleteTopics({ topics: [project.name('sums')] })
  await project.send(numbered('a', 0, 1))
  await project.run()
  await project.rewind('moved')
  expect(await project.sums('copies')).toEqual({})
})

test('a plan, a bad target and a missing --yes change nothing; snapshots are listed and deleted', async () => {
  const project = await withHistory(false)
  expect((await project.harmless(['early', '--dry-run'])).stdout).toMatch(
    /^sum goes to .* You asked for "early".\nInputs:\n {2}events: up to 2 records are reread\n {4}partition 0: from offset 3 to 1\nState:\n {2}rows of sums: 1 put back, 0 deleted\n$/,
  )
  const local = await project.harmless(['2020-07-01T14:30', '--dry-run'], { env: { TZ: 'Europe/Berlin' } })
  expect(local.stdout).toContain('its start, with no state. You asked for 2020-07-01 14:30:00.000 +02:00.')
  expect(await project.refusal('01/02/2026')).toMatch(/--to must be .* 2027-01-31/)
  expect(await project.refusal('2999-01-01')).toContain('in the future')
  expect(await project.refusal('yesterday')).toContain('Its snapshots are: early, late.')
  expect(await project.harmless(['start'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Pass --yes'),
  })

  const snapshot = (...args) => project.weir(['snapshot', project.job, '--json', ...args])
  expect((await snapshot('late')).stderr).toContain('has a snapshot "late" already')
  expect((await snapshot('early', '--delete')).lines).toMatchObject([{ deleted: 'early' }])
  const { lines } = await snapshot('--list')
  expect(lines).toMatchObject([{ name: 'late', usableUntil: lines[0].takenAt + 7 * 86_400_000 }])
})

test('a pause stops every running member until the resume', async () => {
  const project = await rewindProject(true, counting(1))
  const runners = [0, 1].map(() => project.start(['run', '--threads', '1']))
  const allSay = (text) =>
    eventually(() => runners.forEach(({ output }) => expect(output.stderr).toMatch(text)))
  await allSay(/running [12] of 3/)
  await project.ok(['pause', project.job])
  await project.send(numbered('abcdef', 0, 1))
  await allSay(/is paused/)
  expect(await project.sums()).toEqual({})
  await project.ok(['resume', project.job])
  await allSay(/is paused[^]*running [12] of 3/)
  await eventually(async () => expect(Object.values(await project.sums())).toEqual(Array(6).fill(1)))
})

test("after Kafka's own tool has moved the offsets, a job with state stops and one with none follows", async () => {
  const echo = `events.pipe(w.publishTo(echoes))`
  const project = await rewindProject(true, counting(10), {
    files: { 'jobs/echo.ts': jobFile('echo', 'events', echo) },
  })
  await project.send(numbered('ab', 0, 2))
  await project.run()
  const groups = ['--group', project.job, '--group', project.name('echo')]
  const reset = ['--reset-offsets', '--all-topics', '--to-earliest', '--execute']
  await kafkaTool('consumer-groups', ['--bootstrap-server', process.env.WEIR_BROKERS, ...groups, ...reset])

  await project.ok(['run', project.name('echo'), '--until-idle'])
  expect(await project.echoes()).toHaveLength(8)
  expect((await project.weir(['snapshot', project.job, 'moved'])).stderr).toContain('were moved')
  project.deploy(counting(1))
  const stopped = await project.weir(['run', project.job, '--until-idle'])
  expect(stopped).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`weir rewind ${project.job} --to`),
  })
  expect(await project.sums()).toEqual({ a: 20, b: 20 })
  await project.rewind('start')
  await project.run()
  expect(await project.sums()).toEqual({ a: 2, b: 2 })
})
