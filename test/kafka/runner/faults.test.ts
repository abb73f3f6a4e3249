import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { expectedRows, orderEvents, scrambled, seeded } from '../../../scripts/orders.js'
import { config, exampleProject } from '../../runner/scenarios.js'
import { eventually } from '../../support/connection.js'

const shareOf = ({ output }) => Number([...output.stderr.matchAll(/running (\d) of 6/g)].at(-1)?.[1])

test(
  'one runner is killed and another frozen past its session, and the table is still right',
  { timeout: 240_000 },
  async () => {
    // The shortest session that Kafka allows by default.
    const project = await exampleProject({ kafka: true, files: config({ sessionTimeout: '6s' }) })
    project.edit('jobs/order-status.ts', (text) => text.replace(`'30s'`, `'1h'`))
    const random = seeded(4)
    const events = []
    let unsent = []
    let feeding = true
    // Half of what is unsent stays behind each time, so there are always parked events to take over.
    const feeder = (async () => {
      for (let first = 0; feeding; first += 40) {
        const more = orderEvents(40, random, first)
        events.push(...more)
        unsent = scrambled([...unsent, ...more], random)
        await project.send(unsent.splice(0, unsent.length >> 1))
        await sleep(40)
      }
    })()
    const working = async (...runners) => {
      await eventually(() => expect(runners.map(shareOf)).toEqual(runners.map(() => 6 / runners.length)))
      const { done, lag } = await project.progress('order-status')
      await eventually(async () =>
        expect((await project.progress('order-status')).done).toBeGreaterThan(done + lag + 1000),
      )
    }

    const killed = project.start(['run'])
    const frozen = project.start(['run', '--json'])
    await working(killed, frozen)
    await killed.stop('SIGKILL')
    await working(frozen)

    const restarted = project.start(['run'])
    await working(restarted, frozen)
    frozen.child.kill('SIGSTOP')
    await working(restarted)
    frozen.child.kill('SIGCONT')
    await working(restarted, frozen)

    expect((await restarted.stop()).code).toBe(0)
    await working(frozen)
    await frozen.stop('SIGKILL')
    feeding = false
    await feeder

    rmSync(join(project.dir, '.weir/state'), { recursive: true })
    await project.send(unsent)
    expect(await project.runToIdle()).toMatchObject({ waiting: 0 })
    expect(await project.rows('order-status')).toEqual(expectedRows(events))
    expect(await project.deadLetters()).toEqual([])
  },
)

test('a runner frozen with uncommitted work cannot commit it after another has taken over', async () => {
  const project = await exampleProject({ kafka: true, files: config({ sessionTimeout: '6s' }) })
  // It freezes itself in the middle of a fold, and writes a wrong row once it is woken.
  project.edit('jobs/order-status.ts', (text) =>
    text.replace(
      'order_id: key,',
      `order_id: process.env.ZOMBIE && process.kill(process.pid, 'SIGSTOP') ? 'zombie' : key,`,
    ),
  )
  const events = orderEvents(1, seeded(5)).slice(0, 1)
  const zombie = project.start(['run', '--threads', '1'], { env: { ZOMBIE: '1' } })
  await eventually(() => expect(shareOf(zombie)).toBe(6))
  await project.send(events)
  await sleep(1000)
  await project.runToIdle()

  zombie.child.kill('SIGCONT')
  await eventually(() =>
    expect(zombie.output.stderr).toMatch(/goes back to its last commit|(running 6[^]*){2}/),
  )
  await zombie.stop()
  expect(await project.rows('order-status')).toEqual(expectedRows(events))
})
