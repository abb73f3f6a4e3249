import { join } from 'node:path'
import { expect, test } from 'vitest'
import { expectedRows, orderEvents, seeded } from '../../../scripts/orders.js'
import { exampleProject } from '../../runner/scenarios.js'
import { eventually } from '../../support/connection.js'

// Sets the clock of each of a runner's threads off by what a file says.
const CLOCK = `
  const { readFileSync } = require('node:fs')
  const now = Date.now
  let offset = 0
  setInterval(() => (offset = Number(readFileSync('offset', 'utf8') || offset)), 20).unref()
  Date.now = () => now() + offset
`

test('a job goes on after its clock is set back, and waits while it is too far ahead for the brokers', async () => {
  const project = await exampleProject({ kafka: true, files: { 'clock.cjs': CLOCK, offset: '0' } })
  const runner = project.start(['run'], {
    env: { NODE_OPTIONS: `--require ${join(project.dir, 'clock.cjs')}` },
  })
  const events = []
  const send = async () => {
    const more = orderEvents(20, seeded(7), events.length)
    events.push(...more)
    await project.send(more)
  }
  const allDone = () =>
    eventually(async () => expect(await project.rows('order-status')).toEqual(expectedRows(events)))
  const says = (text) => eventually(() => expect(runner.output.stderr).toMatch(text))
  await send()
  await allDone()

  project.write('offset', String(-3_600_000))
  await says(/clock was set back by 3600 s/)
  await send()
  await allDone()

  project.write('offset', String(5 * 3_600_000))
  await says(/Check this machine's clock/)
  await send()
  project.write('offset', '0')
  await allDone()
  expect(await project.deadLetters()).toEqual([])
})
