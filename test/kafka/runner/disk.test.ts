import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { expectedRows, orderEvents, scrambled, seeded } from '../../../scripts/orders.js'
import { config, exampleProject } from '../../runner/scenarios.js'
import { DAMAGE } from '../../state/damage.js'
import { eventually } from '../../support/connection.js'

const PARTITIONS = { orders: 2, payments: 2, deliveries: 2 }

async function scenario(settings, parts) {
  const project = await exampleProject(
    { kafka: true, files: config({ threads: 1, ...settings }) },
    PARTITIONS,
  )
  project.edit('jobs/order-status.ts', (text) => text.replace(`'30s'`, `'1h'`))
  const random = seeded(1)
  const events = orderEvents(12_000, random)
  const unsent = scrambled(events, random)
  const share = Math.ceil(unsent.length / parts)
  const folder = join(project.dir, '.weir/state')
  return {
    ...project,
    folder,
    started: () => eventually(() => expect(existsSync(join(folder, 'slots.mdb-sum'))).toBe(true)),
    sendPart: () => project.send(unsent.splice(0, share)),
    caughtUp: () => eventually(async () => expect((await project.progress('order-status')).lag).toBe(0)),
    files: () =>
      readdirSync(folder, { recursive: true })
        .filter((name) => name.endsWith('.mdb'))
        .map((name) => join(folder, name)),
    async finish(runner) {
      await this.caughtUp()
      expect(await runner.stop()).toMatchObject({ code: 0, lines: [{ deadLettered: 0, waiting: 0 }] })
      expect(await project.rows('order-status')).toEqual(expectedRows(events))
    },
  }
}

/** To a process, a limit on the size of its files is a disk that is full. */
const limitFiles = ({ child }, bytes) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`])

test('state beyond its budget outlives damage to its folder, running or not', async () => {
  const project = await scenario({ memory: 1 }, 5)
  await project.sendPart()
  await project.runToIdle()
  project.files().forEach(DAMAGE['garbled after its header'])
  const runner = project.start(['run', '--json'])
  for (const damage of [
    () => project.files().forEach(DAMAGE['cut short']),
    () => project.files().forEach(DAMAGE.garbled),
    () => rmSync(project.folder, { recursive: true, maxRetries: 5 }),
  ]) {
    await project.sendPart()
    await project.caughtUp()
    damage()
  }
  await project.sendPart()
  await project.finish(runner)
  expect(runner.output.stderr).toMatch(/slots\.mdb \(it is damaged/)
  expect(runner.output.stderr).toMatch(/was changed or removed while in use/)
})

test('on a full disk, state beyond its budget waits for room', async () => {
  const project = await scenario({ memory: 1 }, 1)
  const runner = project.start(['run', '--json'])
  await project.started()
  limitFiles(runner, 100_000)
  await project.sendPart()
  await eventually(() => expect(runner.output.stderr).toContain('Cannot save local state in'))
  expect(runner.output.stderr).toContain('.weir/state/')
  expect((await project.progress('order-status')).done).toBeGreaterThan(0)
  limitFiles(runner, 'unlimited')
  await project.finish(runner)
})

test('on a full disk, state within its budget goes on from memory', async () => {
  const project = await scenario({}, 1)
  const runner = project.start(['run', '--json'])
  await project.started()
  limitFiles(runner, 0)
  await project.sendPart()
  await project.finish(runner)
  expect(runner.output.stderr).toContain('Cannot save local state in')
})
