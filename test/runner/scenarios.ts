import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { expectedRows, orderEvents, scrambled, seeded } from '../../scripts/orders.js'
import { connect, eventually } from '../support/connection.js'
import { makeProject } from '../support/project.js'

export const config = (settings) => ({ 'weir.config.ts': `export default ${JSON.stringify(settings)}` })

export async function exampleProject(options, partitions = { orders: 6, payments: 6, deliveries: 6 }) {
  const project = makeProject(options)
  const connection = await connect(project)
  await connection.create(partitions)
  const edit = (path, change) => project.write(path, change(readFileSync(join(project.dir, path), 'utf8')))
  const runToIdle = async (...flags) =>
    (await project.ok(['run', '--until-idle', '--json', ...flags])).lines[0]
  const deadLetters = async (job = 'order-status') =>
    (await project.ok(['read', `weir.${project.name(job)}.dlq`, '--json'])).lines
  return { ...project, ...connection, edit, runToIdle, deadLetters }
}

/** What `weir run` must do on either engine. */
export function runnerScenarios(kafka) {
  test('state outgrows its memory, and outlives restarts and the loss of its disk', async () => {
    const project = await exampleProject({ kafka, files: config({ memory: 1 }) })
    const random = seeded(1)
    const events = orderEvents(9000, random)
    const sent = scrambled(events, random)
    const third = Math.ceil(sent.length / 3)

    await project.send(sent.slice(0, third))
    expect((await project.runToIdle()).waiting).toBeGreaterThan(1000)
    await project.send(sent.slice(third, 2 * third))
    await project.runToIdle('--threads', '1')
    rmSync(join(project.dir, '.weir/state'), { recursive: true })
    await project.send(sent.slice(2 * third))
    expect(await project.runToIdle()).toMatchObject({
      read: sent.length - 2 * third,
      waiting: 0,
      deadLettered: 0,
    })
    expect(await project.rows('order-status')).toEqual(expectedRows(events))
  })

  test('an unreadable record is dead-lettered once, with its bytes, position and reason', async () => {
    const project = await exampleProject({ kafka })
    const events = orderEvents(3, seeded(2))
    const good = project.encode('orders', events[0].value).value
    const bad = (key, value) => ({
      topic: 'orders',
      partition: 4,
      raw: { key, value, headers: [['from', Buffer.from('x')]] },
    })
    const key = Buffer.from('k')
    await project.send([
      bad(key, Buffer.from('{"json":true}')),
      bad(key, good.subarray(0, -3)),
      bad(key, Buffer.of(0, 127, 0, 0, 0, 1)),
      bad(key, null),
      bad(Buffer.of(0xff, 0xfe), good),
      bad(null, Buffer.from(good.toString('latin1').replace('\x0eorder-0', '\0'), 'latin1')),
    ])
    // A record with no key takes it from its value.
    await project.send(events.map((event) => ({ ...event, partition: 0, raw: { key: null } })))
    await project.runToIdle()
    await project.runToIdle()

    expect(await project.rows('order-status')).toEqual(expectedRows(events))
    const letters = await project.deadLetters()
    expect(letters.map(({ reason }) => reason)).toEqual(
      [
        /Confluent's framing/,
        /bytes end before/,
        /2130706432/,
        /has no value/,
        /key is neither/,
        /has no key/,
      ].map((text) => expect.stringMatching(text)),
    )
    expect(letters[0]).toMatchObject({
      key: 'k',
      valueBase64: btoa('{"json":true}'),
      headers: { from: 'x' },
      source: { topic: project.name('orders'), partition: 4, offset: 0 },
    })
  })

  test('a deadline fires on a quiet topic, and a signal stops the job cleanly', async () => {
    const project = await exampleProject({ kafka })
    project.edit('jobs/order-status.ts', (text) => text.replace(`'30s'`, `'300ms', onDeadline: 'skip'`))
    const [placed, , third] = orderEvents(1, seeded(3))
    await project.send([placed, third])
    const runner = project.start(['run', '--json'])
    await eventually(async () =>
      expect(await project.rows('order-status')).toMatchObject({ 'order-0': { version: 3 } }),
    )
    expect(await runner.stop(kafka ? 'SIGTERM' : 'SIGINT')).toMatchObject({
      code: 0,
      lines: [{ read: 2, parked: 1, released: 1, folded: 2, failed: false }],
    })
  })
}
