// It needs no Kafka, but takes too long for the quick suite.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { expectedRows, orderEvents, seeded } from '../../scripts/orders.js'
import { rangesOf, scan } from '../../src/ports/scan.js'
import { exampleProject } from '../runner/scenarios.js'
import { eventually } from '../support/connection.js'
import { ROOT } from '../support/project.js'

const SEED = Number(process.env.SEED ?? 1)
const ROUNDS = Number(process.env.ROUNDS ?? 6)

test('the embedded engine keeps all that it acknowledged, whoever is killed', async () => {
  const random = seeded(SEED)
  const project = await exampleProject()
  project.edit('jobs/order-status.ts', (text) => text.replace(`'30s'`, `'1h'`))
  const { engine } = project
  await engine.createTopics([
    { name: 'log', partitions: 1 },
    { name: 'latest', partitions: 1, config: { 'cleanup.policy': 'compact' } },
  ])

  const acknowledged = new Map()
  let started = 0
  function startWriter(name = `writer-${started++}`) {
    const args = [join(ROOT, 'test/engines/embedded-writer.js'), join(project.dir, '.weir/embedded'), name]
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] })
    const closed = once(child, 'close')
    let told = ''
    child.stdout.on('data', (text) => (told += text))
    const count = () => told.split('\n').length - 1
    onTestFinished(() => void child.kill('SIGKILL'))
    return {
      moves: (from = count()) => eventually(() => expect(count()).toBeGreaterThan(from), 20_000),
      async kill() {
        child.kill('SIGKILL')
        expect((await closed)[1]).toBe('SIGKILL')
        if (name !== 'lock-holder') acknowledged.set(name, count())
      },
    }
  }

  const events = orderEvents(200 * ROUNDS, random)
  const share = Math.ceil(events.length / ROUNDS)
  const writers = [startWriter(), startWriter(), startWriter()]
  let runner = project.start(['run'])
  for (let round = 0; round < ROUNDS; round++) {
    await Promise.all(writers.map((writer) => writer.moves()))
    const { done } = await project.progress('order-status')
    await project.send(events.slice(round * share, (round + 1) * share))
    if (round % 2 === 0) {
      const holder = startWriter('lock-holder')
      await holder.moves(0)
      await holder.kill()
    } else {
      await eventually(async () =>
        expect((await project.progress('order-status')).done).toBeGreaterThan(done),
      )
      await runner.stop('SIGKILL')
      runner = project.start(['run'])
    }
    await sleep(random() * 100)
    const victim = Math.floor(random() * writers.length)
    await writers[victim].kill()
    writers[victim] = startWriter()
  }
  await Promise.all([runner.stop('SIGKILL'), ...writers.map((writer) => writer.kill())])

  async function countsIn(topic) {
    const counts = new Map([...acknowledged.keys()].map((name) => [name, []]))
    const [range] = await rangesOf(engine, (await engine.describeTopics([topic])).get(topic))
    await scan(engine, range, (at) => {
      const { key, value } = at.record()
      counts.get(String(key)).push(parseInt(value.toString('latin1', 0, 12)))
    })
    return counts
  }
  const [log, latest] = [await countsIn('log'), await countsIn('latest')]
  for (const [name, told] of acknowledged) {
    const counts = log.get(name)
    // A commit can land just before its writer hears of it.
    expect([told, told + 1]).toContain(counts.length)
    expect(counts).toEqual(counts.map((_, at) => at + 1))
    expect(latest.get(name).at(-1)).toBe(counts.at(-1))
  }
  expect([...latest.values()].flat().length).toBeLessThan([...log.values()].flat().length)
  expect(await engine.listTopics()).not.toContain('never-committed')
  expect(await project.runToIdle()).toMatchObject({ waiting: 0, deadLettered: 0 })
  expect(await project.rows('order-status')).toEqual(expectedRows(events))
}, 600_000)
