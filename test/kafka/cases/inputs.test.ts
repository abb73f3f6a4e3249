import { expect, test } from 'vitest'
import { eventually } from '../../support/connection.js'
import { caseProject, to } from './support.js'

const tracing = (table) => `from: { left }, run: ({ left }) => left.pipe(foldInto(${table}, trace))`

test("one job's table is another's input, with its versions and deletes", async () => {
  const project = await caseProject(
    { left: 2 },
    {
      main: `from: { left }, run: ({ left }) =>
        left.pipe(foldInto(traces, (_, { value }) => (value.text ? { seen: value.text } : null)))`,
      copy: `from: { traces }, run: ({ traces }) =>
        traces.pipe(dropStale(), foldInto(copies, (_, { value }) => value))`,
    },
  )
  await project.send(['kept', 'deleted', 'revived', 'stale'].map((key) => to('left', key, 5, 'five')))
  await project.runToIdle('main')
  project.start(['run'])
  await eventually(async () => expect(Object.keys(await project.seen('copies'))).toHaveLength(4))
  await project.send([
    to('left', 'deleted', 7, ''),
    to('left', 'revived', 7, ''),
    to('left', 'stale', 4, 'four'),
  ])
  await eventually(async () => expect(await project.seen('copies')).toEqual({ kept: 'five', stale: 'five' }))

  // A delete keeps its version, so an older row does not undo it.
  await project.send([to('left', 'deleted', 6, 'six')])
  await project.caughtUp()
  await project.send([to('left', 'revived', 9, 'nine')])
  const rows = { kept: 'five', stale: 'five', revived: 'nine' }
  await eventually(async () => expect(await project.seen('copies')).toEqual(rows))
  expect(await project.seen('traces')).toEqual({ ...rows, stale: 'four', deleted: 'six' })
})

test("start: 'new' and a duration choose where the first run begins, and no later one", async () => {
  const project = await caseProject(
    { left: 2 },
    { fresh: `start: 'new', ${tracing('traces')}`, recent: `start: '1h', ${tracing('copies')}` },
  )
  const ago = (minutes) => ({ raw: { timestamp: Date.now() - minutes * 60_000 } })
  await project.send([to('left', 'a', 1, 'old', ago(90)), to('left', 'a', 2, 'recent', ago(30))])
  await project.runToIdle()
  await project.send([to('left', 'a', 3, 'backdated', ago(120)), to('left', 'd', 1, 'backdated', ago(120))])
  await project.runToIdle()
  expect(await project.seen('traces')).toEqual({ a: 'backdated', d: 'backdated' })
  expect(await project.seen('copies')).toEqual({ a: 'recent backdated', d: 'backdated' })
})

test('a perRegion job handles each message once in every region, and needs to be told its region', async () => {
  const project = await caseProject(
    { left: 2, out: 1 },
    {
      main: `perRegion: true, from: { left }, run: ({ left }) =>
        left.pipe(dropStale(), publishTo(out, () => ({ text: process.env.WEIR_REGION })))`,
    },
  )
  await project.send([to('left', 'a', 1), to('left', 'a', 1)])
  expect(await project.weir(['run'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/--region/) })
  for (const region of ['eu', 'us', 'eu']) await project.runToIdle('--region', region)
  const events = await project.published()
  expect(events.map(({ text }) => text)).toEqual(['eu', 'us'])
  expect(events[0].event_id).not.toBe(events[1].event_id)
})
