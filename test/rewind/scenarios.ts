import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { eventually } from '../support/connection.js'
import { jobFile, numbered, rewindProject } from './support.js'

const counting = (each, ...steps) => `events.pipe(${[...steps, `add(() => ${each})`].join()})`
const ORDERED = `w.inVersionOrder({ deadline: '1h' })`

/** What `weir rewind` must do on either engine. */
export function rewindScenarios(kafka) {
  test('a fixed job keeps the old code up to the cut, and two levels downstream take the corrected rows', async () => {
    const copier = (from, to) =>
      jobFile(to, from, `${from}.pipe(w.dropStale(), w.foldInto(${to}, (_, { value }) => value))`)
    const project = await rewindProject(kafka, counting(10, ORDERED), {
      options: `history: { every: '100ms' },`,
      files: { 'jobs/copy.ts': copier('sums', 'copies'), 'jobs/third.ts': copier('copies', 'thirds') },
    })
    const everywhere = async (expected) =>
      expect(await Promise.all(['sums', 'copies', 'thirds'].map(project.sums))).toEqual(
        Array(3).fill(expected),
      )
    await project.send([...numbered('ab', 1, 3), ...numbered('p', 2, 3)])
    await project.run()
    await sleep(100)
    const cut = new Date().toISOString()
    await project.send([...numbered('ac', 3, 5), ...numbered('cg', 1, 3), ...numbered('p', 1, 2)])
    await project.run()

    project.deploy(counting(1, ORDERED, `filter(({ key }) => key !== 'g')`))
    await project.rewind(cut)
    expect(await project.sums()).toEqual({ a: 20, b: 20 })
    await project.run()
    await everywhere({ a: 22, b: 20, c: 4, p: 2 })

    await project.rewind('start')
    await project.run()
    await everywhere({ a: 4, b: 2, c: 4, p: 2 })

    await project.rewind('before-rewind-1')
    await project.run()
    await everywhere({ a: 40, b: 20, c: 40, g: 20, p: 20 })
  })

  test('a running job with rekey and a foreign-key join is rewound twice, and back to a snapshot', async () => {
    const pipeline = (factor) =>
      `events.pipe(w.join(rates, { on: ({ value }) => value.text, deadline: '1h' }), w.rekey(({ version }) => version % 3),
        add(({ joined }) => joined.version * ${factor}))`
    const project = await rewindProject(kafka, pipeline(1), { from: 'events, rates' })
    const becomes = (sum) =>
      eventually(async () => expect(await project.sums()).toEqual({ 0: sum, 1: sum, 2: sum }))
    const runners = () =>
      Array.from({ length: kafka ? 2 : 1 }, () => project.start(['run', '--threads', '1']))
    const rate = (key, version) => ({ topic: 'rates', value: { key, version } })
    let running = runners()
    await project.send([rate('x', 1), ...numbered('abcd', 0, 30), ...numbered('ef', 0, 30, 'y')])
    await becomes(40)
    await project.snapshot('half')
    await project.send([rate('y', 100), ...numbered('abcd', 30, 60)])
    await becomes(2080)
    await project.snapshot('whole')

    await Promise.all(running.map((runner) => runner.stop()))
    project.deploy(pipeline(2))
    running = runners()
    await project.rewind('half')
    await becomes(4120)
    await project.rewind('start')
    await becomes(4160)
    await project.rewind('whole')
    await project.send(numbered('a', 60, 63))
    await becomes(2082)
    for (const runner of running) expect((await runner.stop()).code).toBe(0)
  })

  test('--no-resend does not repeat what a record had sent before the operator that held it', async () => {
    const echo = (name) =>
      `w.publishTo(echoes, ({ value }) => ({ ...value, event_id: value.event_id + ' ${name}' }))`
    const pipeline = `events.pipe(${echo('before')}, w.inVersionOrder({ deadline: '1h' }), ${echo('after')})`
    const project = await rewindProject(kafka, pipeline)
    await project.send(numbered('a', 2, 3))
    await project.run()
    await project.rewind('start', '--no-resend')
    await project.rewind('start', '--no-resend')
    await project.send(numbered('a', 1, 2))
    await project.run()
    expect(await project.echoes()).toEqual(['a/1 after', 'a/1 before', 'a/2 after', 'a/2 before'])
  })

  test('effects and events are sent again only when asked, but those never sent are', async () => {
    const sends = `w.publishTo(echoes), w.effect(({ id }, call) => appendFileSync('calls', id + ' ' + call.idempotencyKey + '\\n'))`
    const project = await rewindProject(kafka, counting(1, ORDERED, sends))
    const calls = () => project.read('calls').trim().split('\n').sort()
    await project.send([...numbered('a', 1, 3), ...numbered('b', 2, 3)])
    await project.run()

    const undecided = await project.weir(['rewind', project.job, '--to', 'start', '--yes'])
    expect(undecided).toMatchObject({ code: 1, stderr: expect.stringMatching(/--resend.*--no-resend/) })
    expect(undecided.stdout).toMatch(
      /events: up to \d+ records are reread[^]*sums: 0 put back, 1 deleted[^]*echoes/,
    )

    await project.rewind('start', '--no-resend')
    await project.send(numbered('b', 1, 2))
    await project.run()
    expect(await project.echoes()).toEqual(['a/1', 'a/2', 'b/1', 'b/2'])
    const once = calls()
    expect(once.map((call) => call.split(' ')[0])).toEqual(['a/1', 'a/2', 'b/1', 'b/2'])

    await project.rewind('start', '--resend')
    await project.run()
    expect(calls()).toEqual([...once, ...once].sort())
    expect(await project.sums()).toEqual({ a: 2, b: 2 })
  })

  test('a second rewind, in the middle of a replay, sends nothing twice and forgets no timer', async () => {
    const timing = (wait) => `w.perKey({ state: sums.schema,
      onMessage: ({ id }, { setTimer }) => setTimer(id, '${wait}'),
      onTimer: (id, { publish }) => publish(echoes, { event_id: 'after ' + id }) })`
    const pipeline = (firstVersion, wait) =>
      `events.pipe(w.inVersionOrder({ deadline: '1h', firstVersion: ${firstVersion} }), w.publishTo(echoes), ${timing(wait)})`
    const project = await rewindProject(kafka, pipeline(1, '1h'))
    await project.send(numbered('a', 1, 3))
    // The second run parks what the first had sent.
    for (const next of [pipeline(0, '1h'), pipeline(1, '0ms')]) {
      await project.run()
      await project.rewind('start', '--no-resend')
      project.deploy(next)
    }
    await project.run()
    expect(await project.echoes()).toEqual(['a/1', 'a/2', 'after a/1', 'after a/2'])
  })

  test('a timer that is set after a rewind fires, though the clock says that it was set before', async () => {
    const timing = `w.perKey({ state: sums.schema,
      onMessage: ({ id }, { setTimer }) => setTimer(id, '0ms'),
      onTimer: (id, { publish }) => publish(echoes, { event_id: id }) })`
    const files = { 'slow.cjs': 'const { now } = Date; Date.now = () => now() - 600_000' }
    const project = await rewindProject(kafka, `events.pipe(${timing})`, { files })
    await project.send(numbered('a', 1, 2))
    await project.run()
    await project.rewind('start', '--no-resend')
    await project.send(numbered('a', 2, 3))
    await project.ok(['run', '--until-idle'], { env: { NODE_OPTIONS: `--require ${project.dir}/slow.cjs` } })
    expect(await project.echoes()).toEqual(['a/1', 'a/2'])
  })

  test('a job with no state goes to exactly the time given, and can be paused', async () => {
    const project = await rewindProject(kafka, `events.pipe(w.publishTo(echoes))`)
    const at = Date.now() - 60_000
    await project.send(
      numbered('ab', 0, 5).map((event) => ({ ...event, raw: { timestamp: at + event.value.version } })),
    )
    await project.run()
    await project.ok(['pause', project.job])
    await project.rewind(new Date(at + 3).toISOString(), '--resend')
    expect(await project.run()).toMatchObject({
      lines: [{ read: 0 }],
      stderr: expect.stringMatching(/is paused/),
    })
    await project.ok(['resume', project.job])
    expect((await project.run()).lines).toMatchObject([{ read: 4, published: 4 }])
  })
}
