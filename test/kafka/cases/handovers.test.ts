import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually } from '../../support/connection.js'
import { API, startProxy } from '../engine/proxy.js'
import { byKey, caseProject, range, to } from './support.js'

const KEYS = range(12).map((at) => `key-${at}`)

test('a rolling deploy adds an input, and nothing of it is skipped while members differ', async () => {
  const project = await caseProject(
    { left: 4, right: 4 },
    {
      main: `from: { left }, run: (inputs) => merge(...Object.values(inputs)).pipe(foldInto(traces, trace))`,
    },
  )
  const expectRows = (seen) =>
    eventually(async () => expect(await project.seen()).toEqual(byKey(KEYS, () => seen)))
  const send = (topic, version) => project.send(KEYS.map((key) => to(topic, key, version)))
  const old = project.start(['run'])
  await send('left', 1)
  await expectRows('1')

  const source = readFileSync(join(project.dir, 'jobs/cases.ts'), 'utf8')
  project.write('jobs/cases.ts', source.replace('from: { left }', 'from: { left, right }'))
  await send('right', 2)
  project.start(['run'], { env: { WEIR_DATA: 'new' } })
  // With both members up.
  await expectRows('1 2')
  await send('left', 3)
  await expectRows('1 2 3')
  expect((await old.stop()).code).toBe(0)
  await send('right', 4)
  await expectRows('1 2 3 4')
})

test('after a transaction aborts, reading resumes from the committed offset with the state rolled back', async () => {
  const project = await caseProject(
    { left: 1, out: 1 },
    { main: `from: { left }, run: ({ left }) => left.pipe(publishTo(out), foldInto(traces, trace))` },
  )
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  const runner = project.start(['run'], { env: { WEIR_BROKERS: proxy.brokers[0] } })
  await project.send([to('left', 'a', 1)])
  await eventually(async () => expect(await project.seen()).toEqual({ a: '1' }))

  // Another producer takes the id between the writes and the commit, so the broker aborts them.
  let [written, aborted] = [false, undefined]
  proxy.request = (key, frame, { upstream }) => {
    written ||= key === API.produce && frame.includes('second')
    if (key !== API.endTxn || !written || aborted) return false
    const [id] = /weir\.[\w-]+\.[\da-f]{16}\.\d/.exec(frame.toString('latin1'))
    aborted = project.engine.openProducer(id).then((rival) => (upstream.write(frame), rival.close()))
    return true
  }
  await project.send([to('left', 'a', 2, 'second')])
  await eventually(() => expect(runner.output.stderr).toMatch(/goes back to its last commit/))
  await aborted
  await project.send([to('left', 'a', 3)])
  await eventually(async () => expect(await project.seen()).toEqual({ a: '1 second 3' }))
  expect((await project.published()).map(({ text }) => text)).toEqual(['1', 'second', '3'])
})
