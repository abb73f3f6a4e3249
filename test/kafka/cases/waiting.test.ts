import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { partitionOf } from '../../../src/records/partitioner.js'
import { eventually } from '../../support/connection.js'
import { byKey, caseProject, range, to } from './support.js'

test('a detail that comes before its header is joined once, and a restart, a replay and a rewind agree', async () => {
  const joining = (table) => `from: { left, right }, run: ({ left, right }) => left.pipe(
    join(right, { on: () => 'header', version: ({ version }) => version, deadline: '1h' }),
    foldInto(${table}, trace))`
  const project = await caseProject(
    { left: 3, right: 3 },
    { main: joining('traces'), replay: joining('copies') },
  )
  const keys = ['a', 'b', 'c', 'd']
  const live = project.start(['run', project.name('main')])
  await project.send(keys.map((key) => to('left', key, 1, 'first')))
  await project.caughtUp()
  expect(await project.seen()).toEqual({})

  await project.send([to('right', 'header', 1, 'old'), ...keys.map((key) => to('left', key, 2, 'second'))])
  await eventually(async () => expect(await project.seen()).toEqual(byKey(keys, () => 'first+old')))
  await live.stop('SIGKILL')
  await project.send([to('right', 'header', 2, 'new'), to('right', 'header', 3, 'today')])
  await project.runToIdle()
  const rows = byKey(keys, () => 'first+old second+new')
  for (const table of ['traces', 'copies']) expect(await project.seen(table)).toEqual(rows)

  await project.ok(['rewind', project.name('main'), '--to', 'start', '--yes'])
  expect(await project.runToIdle('main')).toMatchObject({ folded: 8 })
  expect(await project.seen()).toEqual(rows)
})

const KEYS = range(12).map((at) => `key-${at}`)
const DEADLINE_MS = 2500
/** The backlog and the partners are all in this partition. Most keys belong to tasks that have nothing to read. */
const BUSY = { partition: 0 }

test('after a long backlog, nothing overdue fires for a partner that is in the log, forwarded or being enriched', async () => {
  const slowly = `filter(({ key }) => {
    if (key === 'filler') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.02)
    return key !== 'filler'
  })`
  const deadline = `{ deadline: '${DEADLINE_MS}ms' }`
  const project = await caseProject(
    { left: 3, right: 3, out: 1 },
    {
      gate: `from: { left, right }, run: ({ left, right }) =>
        merge(left, right.pipe(${slowly})).pipe(inVersionOrder(${deadline}), foldInto(traces, trace))`,
      join: `from: { left, right }, run: ({ left, right }) => left.pipe(
        join(
          right.pipe(
            ${slowly},
            enrich(() => new Promise((resolve) => setTimeout(resolve, 700))),
            rekey(({ key }) => key + '/header'),
          ),
          { on: ({ key }) => key + '/header', ...${deadline} },
        ),
        foldInto(copies, trace))`,
      timer: `from: { left, right }, run: ({ left, right }) => merge(left, right.pipe(${slowly})).pipe(perKey({
        state: Count,
        onMessage: ({ version }, { setTimer, clearTimer }) =>
          version === 2 ? setTimer('late', '${DEADLINE_MS}ms') : clearTimer('late'),
        onTimer: (name, { publish }) => publish(out, { text: name }),
      }))`,
    },
  )
  expect(new Set(KEYS.map((key) => partitionOf(key, 3))).size).toBe(3)
  await project.send([...KEYS, 'alone'].map((key) => to('left', key, 2)))
  await project.runToIdle()
  const overdue = sleep(DEADLINE_MS)
  expect(await project.published()).toEqual([])
  const fillers = range(8000).map((at) => to('right', 'filler', at, '', BUSY))
  await project.send([...fillers, ...KEYS.map((key) => to('right', key, 1, '1', BUSY))])
  await overdue
  await project.runToIdle()

  expect(await project.seen('traces')).toEqual(byKey(KEYS, () => '1 2'))
  expect(await project.seen('copies')).toEqual(byKey(KEYS, () => '2+1'))
  // The key with no partner shows that the deadlines were due.
  expect(await project.published()).toMatchObject([{ key: 'alone' }])
  for (const job of ['gate', 'join'])
    expect((await project.deadLetters(job)).map(({ key }) => String(key))).toEqual(['alone'])
})
