import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { readAll } from '../../engines/contract.js'
import { numbered, rewindProject } from '../../rewind/support.js'
import { eventually } from '../../support/connection.js'

const at = (events, timestamp) => events.map((event) => ({ ...event, raw: { timestamp } }))

for (const [engine, kafka] of Object.entries({ Kafka: true, embedded: false })) {
  test(`${engine}: a rewind is right after compaction has removed the rows of that time`, async () => {
    const pipeline = (each) =>
      `events.pipe(w.dedupe({ within: '1h' }), w.foldInto(sums, (row, { value }) => value.text === 'end' ? null : { sum: (row?.sum ?? 0) + ${each} }))`
    const project = await rewindProject(kafka, pipeline(10), { partitions: 1 })
    const changelogs = [project.name('sums'), `weir.${project.job}.state`]
    const eager = { 'segment.ms': '50', 'min.cleanable.dirty.ratio': '0' }
    const config = { 'cleanup.policy': 'compact', 'delete.retention.ms': '0', ...(kafka && eager) }
    await project.engine.createTopics(changelogs.map((name) => ({ name, partitions: 1, config })))
    const keysIn = async (topic) =>
      (await readAll(project.engine, { topic, partition: 0 })).map(({ key }) => String(key))
    await project.send(numbered('abc', 0, 2))
    await project.run()
    await project.snapshot('early')
    await project.send([...numbered('ad', 2, 4), ...numbered('b', 2, 3, 'end')])
    await project.run()

    // Kafka compacts closed segments, and the embedded engine after 2 MB. Long keys, made and deleted, do for both.
    const filler = Array.from({ length: 2000 }, (_, index) => `${index}`.padEnd(700, '.'))
    const runner = project.start(['run', '--threads', '1'])
    await project.send(numbered(filler, 0, 1))
    await eventually(async () => expect(await keysIn(changelogs[0])).toContain(filler.at(-1)))
    await project.send(numbered(filler, 1, 2, 'end'))
    let ticks = 0
    await eventually(async () => {
      await sleep(300)
      await project.send(numbered('t', ticks, ++ticks))
      const [rows, state] = await Promise.all(changelogs.map(keysIn))
      expect(rows.filter((key) => key === 'a')).toHaveLength(1)
      expect(rows.filter((key) => key === 'b').length).toBeLessThan(2)
      const [{ offset }] = await readAll(project.engine, { topic: changelogs[1], partition: 0 })
      expect([offset, state.length]).not.toContain(0)
    }, 90_000)
    await runner.stop()

    project.deploy(pipeline(1))
    await project.rewind('early')
    expect(await project.sums()).toEqual({ a: 20, b: 20, c: 20 })
    await project.run()
    expect(await project.sums()).toEqual({ a: 22, c: 20, d: 2, t: ticks })
  })

  test(`${engine}: dedupe memory, parked events and windows go back, and dead letters with them`, async () => {
    const pipeline = (fixed) => `events.pipe(w.dedupe({ within: '1h' }), w.inVersionOrder({ deadline: '1h' }),
      w.aggregate(sums, { window: '1h', grace: '1d' }, (row, { value }) => {
        if (value.text === 'bad' && !${fixed}) throw new Error('a bug')
        return { sum: (row?.sum ?? 0) + 1 }
      }))`
    const project = await rewindProject(kafka, pipeline(false), { options: 'retry: { attempts: 1 },' })
    const hour = Math.floor(Date.now() / 3_600_000) * 3_600_000
    const [first, second] = [hour - 7_200_000, hour - 3_600_000]
    const row = (key, start) => `${key}@${new Date(start).toISOString()}`
    const letters = async () =>
      (await project.ok(['dlq', 'list', project.job, '--json'])).lines.map(({ key }) => key).sort()
    await project.send(
      at([...numbered('a', 1, 2), ...numbered('p', 2, 3), ...numbered('x', 1, 2, 'bad')], first),
    )
    await project.run()
    await project.snapshot('cut')
    await project.send(
      at([...numbered('a', 1, 3), ...numbered('p', 1, 2), ...numbered('y', 1, 2, 'bad')], second),
    )
    await project.run()
    expect(await letters()).toEqual(['x', 'y'])
    project.deploy(pipeline(true))
    await project.ok(['dlq', 'redrive', project.job, '--key', 'x'])
    await project.run()

    const { stdout } = await project.rewind('cut')
    expect(stdout).toContain('parked messages of "order": 1 put back, 0 deleted')
    expect(stdout).toMatch(/remembered ids of "dedupe": 0 put back, \d deleted/)
    expect(await letters()).toEqual([])
    expect(await project.sums()).toEqual({ [row('a', first)]: 1 })
    await project.run()
    const rows = [
      row('a', first),
      row('a', second),
      row('p', first),
      row('p', second),
      row('x', first),
      row('y', second),
    ]
    expect(await project.sums()).toEqual(Object.fromEntries(rows.map((key) => [key, 1])))

    await project.rewind('before-rewind-1')
    expect(await letters()).toEqual(['y'])
  })

  test(`${engine}: timers go back, and --no-resend mutes only those that had fired, however often it rewinds`, async () => {
    // Each event sets one timer that is due at once, and one that only the second release makes due.
    const pipeline = (wait) => `events.pipe(w.perKey({ state: sums,
      onMessage(_, { setTimer }) { setTimer('soon', 0); setTimer('late', ${wait}) },
      onTimer(name, { key, state, setState, publish }) {
        setState({ sum: (state?.sum ?? 0) + 1 })
        publish(echoes, { event_id: key + ' ' + name, key })
      } }))`
    const project = await rewindProject(kafka, pipeline(`'1h'`))
    await project.send(numbered('a', 1, 2))
    await project.run()
    await project.snapshot('cut')
    await project.send(numbered('b', 1, 2))
    await project.run()
    expect(await project.echoes()).toEqual(['a soon', 'b soon'])

    project.deploy(pipeline(0))
    expect((await project.rewind('cut', '--resend')).stdout).toMatch(/timers of "\S+": 0 put back, 1 deleted/)
    await project.rewind('cut', '--no-resend')
    await project.rewind('start', '--no-resend')
    await project.run()
    expect(await project.sums()).toEqual({ a: 2, b: 2 })
    expect(await project.echoes()).toEqual(['a late', 'a soon', 'b late', 'b soon'])

    await project.rewind('start', '--no-resend')
    await project.run()
    expect(await project.echoes()).toHaveLength(4)
  })
}

test('a job with no state gives up the dead letters of the records that it rereads', async () => {
  const pipeline = (fixed) => `events.pipe(filter(() => ${fixed} || missing()), w.publishTo(echoes))`
  const project = await rewindProject(false, pipeline(false), { options: 'retry: { attempts: 1 },' })
  const time = Date.now() - 60_000
  await project.send([...at(numbered('a', 1, 2), time - 1), ...at(numbered('a', 2, 3), time)])
  await project.run()
  project.deploy(pipeline(true))
  await project.rewind(new Date(time).toISOString(), '--no-resend')
  await project.ok(['dlq', 'redrive', project.job])
  await project.run()
  expect(await project.echoes()).toEqual(['a/1', 'a/2'])
})

test('a job with no state does not keep queued what it rereads', async () => {
  const pipeline = (call) =>
    `events.pipe(w.effect(() => { ${call} }, { retry: { attempts: Infinity } }), w.publishTo(echoes))`
  const project = await rewindProject(
    false,
    pipeline(`appendFileSync('tried', ''); throw new Error('a bug')`),
  )
  const time = Date.now() - 60_000
  await project.send([...at(numbered('a', 1, 2), time - 1), ...at(numbered('a', 2, 3), time)])
  const runner = project.start(['run', '--threads', '1'])
  await eventually(() => project.read('tried'))
  await runner.stop()
  project.deploy(pipeline(''))
  const { stdout } = await project.rewind(new Date(time).toISOString(), '--no-resend')
  expect(stdout).toContain('batches of waiting calls of "effect": 1 put back, 0 deleted')
  await project.run()
  expect(await project.echoes()).toEqual(['a/1', 'a/2'])
})
