import { cpSync, renameSync, rmSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, vi } from 'vitest'
import { orderStatus } from '../../schemas/topics.js'
import { orderEvents, seeded } from '../../scripts/orders.js'
import { Reader } from '../../src/client/reader.js'
import { sourceOf } from '../../src/client/shown-record.js'
import { copiesOf } from '../../src/state/files.js'
import { exampleProject } from '../runner/scenarios.js'
import { projectWithMenus } from './data.js'

it("prints a key's latest row, and fails for a deleted key or a topic", async () => {
  const { publish, weir } = projectWithMenus()
  await publish('menus', [
    { id: 'é', dish: 'old' },
    { id: 'b', dish: 'gone' },
    { id: 'é', dish: 'new' },
    { key: 'b', value: null },
  ])
  const [found, deleted, topic] = await Promise.all([
    weir(['get', 'menus', 'é', '--json']),
    weir(['get', 'menus', 'b']),
    weir(['get', 'orders', 'a']),
  ])
  expect(found).toMatchObject({ code: 0, lines: [{ key: 'é', value: { id: 'é', dish: 'new' } }] })
  expect(deleted).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('no row with the key "b"'),
  })
  expect(topic).toMatchObject({ code: 1, stderr: expect.stringContaining('orders is a topic') })
})

it("finds a row by its job's saved copy, and is still right when that is behind or damaged", async () => {
  const project = await exampleProject({})
  const events = orderEvents(60, seeded(1))
  const [early, late] = [events.slice(0, -21), events.slice(-21)]
  const folder = join(project.dir, '.weir/state')
  await project.send(early)
  await project.runToIdle()
  await project.send(orderEvents(20, seeded(2), 100))
  await project.runToIdle()
  cpSync(folder, `${folder}-old`, { recursive: true })
  await project.send(late)
  await project.runToIdle()
  rmSync(folder, { recursive: true })
  renameSync(`${folder}-old`, folder)

  const reader = await Reader.open(project.services, sourceOf(orderStatus))
  const copies = (partition) => copiesOf(join(project.dir, '.weir'), 'order-status', partition)
  const follow = vi.spyOn(project.engine, 'follow')
  const keys = [...Object.keys(await project.rows('order-status')), 'nobody']
  const rows = (...more) => Promise.all(keys.map((key) => reader.row(key, false, ...more)))
  const expected = await rows()
  expect(await rows(copies)).toEqual(expected)
  expect(expected.filter(Boolean)).toHaveLength(80)

  follow.mockClear()
  for (const key of ['order-110', 'order-59', 'nobody']) await reader.row(key, false, copies)
  expect(follow.mock.calls.map(([{ offset }]) => offset)).not.toContain(0)

  for (const partition of [0, 1, 2]) truncateSync(copies(partition)[0], 5000)
  expect(await rows(copies)).toEqual(expected)
  expect((await project.ok(['get', 'order-status', 'order-1', '--json'])).lines).toMatchObject([
    { key: 'order-1' },
  ])
})
