import { hostname } from 'node:os'
import { expect, test } from 'vitest'
import { job, topic } from 'weir-streams'
import { openHistory } from '../../src/admin/job-history.js'
import { StatusReader } from '../../src/admin/status/index.js'
import { takeOver } from '../../src/admin/takeover.js'
import { LAST_REWIND, TIMELINE } from '../../src/history/orders.js'
import { readNote } from '../../src/history/records.js'
import { readAll, write } from '../engines/contract.js'
import { numbered, rewindProject } from '../rewind/support.js'
import { eventually } from '../support/connection.js'
import { Event } from '../support/events.js'

export function readerOf(project, options = {}, engine = project.engine) {
  const from = { events: topic(project.name('events'), Event) }
  return new StatusReader(engine, [job({ name: project.job, from, run: ({ events }) => events, ...options })])
}

export const kinds = ({ problems }) => problems.map(({ kind }) => kind)

const HOLDING = `events.pipe(
  filter(({ key }) => key !== 'bad' || key.no.such),
  w.inVersionOrder({ deadline: '1h' }),
  w.branch(
    (all) => all.pipe(filter(({ key }) => key === 'j'), w.join(rates, { deadline: '1h' })),
    (all) => all.pipe(add(() => 1), filter(({ key }) => key === 'q'), w.effect((_, { signal }) =>
      new Promise((_, reject) => signal.addEventListener('abort', reject)), { timeout: '1h' })),
  ))`

export function lifeScenario(kafka) {
  test(`follows a job from before its first run to a rewind, on ${kafka ? 'Kafka' : 'the embedded engine'}`, async () => {
    const project = await rewindProject(kafka, HOLDING, {
      from: 'events, rates',
      options: 'retry: { attempts: 1 },',
    })
    const { engine, job, send, ok } = project
    const reader = readerOf(project)
    const status = async () => (await reader.read())[0]
    const becomes = (expected) =>
      eventually(async () => expect(await status()).toMatchObject(expected), 30_000)
    expect(await status()).toMatchObject({ state: 'never run', lag: null, problems: [{ kind: 'stopped' }] })
    expect((await engine.listTopics()).filter((name) => name.startsWith(`weir.${job}`))).toEqual([])

    const began = Date.now()
    await send([...numbered('abjq', 1, 3), ...numbered('p', 2, 5), ...numbered(['bad'], 1, 5)])
    const runner = project.start(['run', '--threads', '1'])
    await becomes({
      state: 'running',
      members: [{ host: hostname(), pid: runner.child.pid, tasks: [0, 1, 2] }],
      lag: { records: 0, exact: true, ms: 0 },
      parked: { count: 5 },
      queued: 2,
      deadLetters: { count: 4, exact: true },
      problems: [{ kind: 'deadLetters' }],
    })
    const { rate, parked } = await status()
    expect(rate).toBeGreaterThan(0)
    expect(rate).toBeLessThanOrEqual(15)
    expect(parked.oldestMs).toBeLessThan(Date.now() - began + 1000)

    await send([...numbered('p', 1, 2), { ...numbered('j', 1, 2)[0], topic: 'rates' }])
    await becomes({ parked: { count: 0, oldestMs: null } })
    await ok(['dlq', 'drop', job, '--all'])
    await send(numbered(['bad'], 5, 6))
    await becomes({ deadLetters: { count: 1, exact: true }, lag: { records: 0 } })

    await ok(['snapshot', job, 'now'])
    await ok(['pause', job])
    await becomes({ state: 'paused', members: [], rate: 0, queued: 2 })
    await runner.stop('SIGKILL')
    await project.rewind('start', '--resend')
    await becomes({
      lag: { records: 17, exact: true },
      parked: null,
      deadLetters: { count: 0 },
    })

    // A command that has decided on a rewind, and dies before any task has had its part.
    const history = await openHistory(engine, job)
    await takeOver(history, async (writer) => {
      writer.set(TIMELINE, '', [null, null])
      writer.set(LAST_REWIND, '', { to: '1d' })
      await writer.commit()
      const rewind = { to: '1d', done: 0, total: 3, interrupted: false }
      await becomes({ state: 'rewinding', rewind, members: [] })
    })
    await becomes({ state: 'rewinding', rewind: { interrupted: true } })
  }, 120_000)
}

/** What `weir status` must do on either engine. */
export function statusScenarios(kafka) {
  test('shows the lag of every region that has run, in records that were committed', async () => {
    const project = await rewindProject(kafka, 'events', { options: 'perRegion: true,' })
    const { engine, job, send, ok, weir } = project
    const run = (region) => ok(['run', '--until-idle', '--threads', '1', '--region', region])
    await send(numbered('abc', 1, 3))
    await run('eu')
    const hourAgo = { timestamp: Date.now() - 3_600_000 }
    await send(numbered('abc', 3, 5).map((event) => ({ ...event, raw: hourAgo })))
    const [aborted, open] = await Promise.all(['a', 'b'].map((id) => engine.openProducer(project.name(id))))
    const place = { topic: project.name('events'), partition: 0 }
    await aborted.send([write(place, ['x', 'y'])])
    await aborted.close()
    await send(numbered('a', 5, 6))
    await run('us.east')
    await open.send([write(place, ['z'])])

    const all = await weir(['status', '--json', '--max-lag', '30m'], { env: { WEIR_REGION: 'eu' } })
    await open.close()
    expect(all.lines).toMatchObject([
      { job, region: 'eu', state: 'no members', lag: { records: 7, exact: true } },
      {
        job,
        region: 'us.east',
        state: 'no members',
        lag: { records: 0, exact: true, ms: 0 },
        expiresInMs: null,
      },
    ])
    expect(all.lines.map(kinds)).toEqual([['stopped', 'lag'], ['stopped']])
    expect(all.code).toBe(2)
    const [{ lag, expiresInMs, at }] = all.lines
    expect(lag.ms).toBe(at - hourAgo.timestamp)
    expect(expiresInMs).toBe(kafka ? 7 * 86_400_000 - lag.ms : null)

    const { stdout } = await ok(['status', job, '--region', 'eu'])
    expect(stdout).toMatch(/eu +no members +7 +1h\w* +0 +0 +- +0 +0 /)
    expect(stdout).not.toContain('us.east')
  }, 120_000)

  test('reads the notes of the first release, and little of a long backlog or many dead letters', async () => {
    const project = await rewindProject(kafka, 'events', { partitions: 1 })
    const { engine, job } = project
    await project.run()
    const history = await openHistory(engine, job)
    const shuffle = { topic: history.shuffleTopic, partition: 0 }
    const [text] = await engine.committedNotes(job, [shuffle])
    // All that the first release asks of a note.
    expect(text).toMatch(/^{"epoch":0,"ledgerFrom":\d+,"underWay":\[null\]/)
    expect(readNote(text).report.parked).toBe(0)
    await takeOver(history, ({ producer }, member) => {
      const offsets = [{ ...shuffle, offset: 0, note: '{"epoch":0,"ledgerFrom":0,"underWay":[null]}' }]
      return producer.commit({ writes: [], consumed: { member, offsets } })
    })
    const records = Array(2800).fill({ key: null, value: Buffer.alloc(10_000) })
    const writes = [project.name('events'), history.deadLetterTopic].map((topic) =>
      write({ topic, partition: 0 }, records, 2 ** 19),
    )
    await (await engine.openProducer(project.name('bulk'))).commit({ writes })
    // Kafka shows a transaction a moment after its commit, and status does not wait for that.
    await Promise.all(writes.map((at) => readAll(engine, at, 2799)))
    await engine.committedOffsets(job, [shuffle], { stable: true })

    let slices = 0
    const follow = (from, { slice, error }) =>
      engine.follow(from, { slice: (found) => (slices++, slice(found)), error })
    const counting = new Proxy(engine, {
      get: (_, name) => (name === 'follow' ? follow : engine[name].bind(engine)),
    })
    const reader = readerOf(project, {}, counting)
    const [first] = await reader.read()
    expect(first).toMatchObject({
      state: 'no members',
      parked: null,
      lag: { exact: false },
      deadLetters: { exact: false },
    })
    for (const estimate of [first.lag.records, first.deadLetters.count])
      expect(estimate).toBeCloseTo(2800, -1)
    expect(slices).toBeLessThanOrEqual(18)
    expect((await reader.read())[0].deadLetters).toEqual({ count: 2800, exact: true })
    slices = 0
    expect((await reader.read())[0].lag.records).toBe(first.lag.records)
    expect(slices).toBe(0)
  }, 120_000)
}
