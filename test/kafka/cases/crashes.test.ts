import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { eventually } from '../../support/connection.js'
import { caseProject, endpoint, gate, range, to } from './support.js'

const KEYS = range(20).map((at) => `key-${at}`)

test('across kill -9, publishTo and perKey write exactly once, and effects repeat under the same keys', async () => {
  let victim
  // The runner dies with a call received and not answered, so that call must be made again.
  const { calls, env } = await endpoint(() => calls.length % 150 === 0 && victim?.stop('SIGKILL'))
  const project = await caseProject(
    { left: 3, out: 2 },
    {
      main: `from: { left }, run: ({ left }) => left.pipe(
        publishTo(out, ({ version }) => ({ version, text: 'copy' })),
        effect(({ id }, { idempotencyKey }) => post({ id, idempotencyKey })),
        rekey(({ version }) => 'version-' + version),
        perKey({
          state: Count,
          onMessage(_, { state, setState, publish }) {
            const count = (state?.count ?? 0) + 1
            setState({ count })
            publish(out, { version: count, text: 'count' })
          },
        }))`,
    },
    env,
  )
  const sent = []
  for (const round of range(3)) {
    const events = range(10).flatMap((at) => KEYS.map((key) => to('left', key, round * 10 + at)))
    sent.push(...events.map(({ value }) => value))
    await project.send(events)
    victim = project.start(['run'])
    expect((await victim.done).code).toBeNull()
  }
  victim = undefined
  await project.runToIdle()

  const events = await project.published()
  const of = (kind) =>
    events.filter(({ text }) => text === kind).map(({ key, version }) => `${key}/${version}`)
  const ids = sent.map(({ event_id }) => event_id).sort()
  expect(of('copy').sort()).toEqual(ids)
  expect(of('count').sort()).toEqual(
    range(30)
      .flatMap((version) => KEYS.map((_, at) => `version-${version}/${at + 1}`))
      .sort(),
  )
  expect(new Set(events.map(({ event_id }) => event_id)).size).toBe(events.length)

  const distinct = (part) => [...new Set(calls.map(part))]
  expect(calls.length).toBeGreaterThan(ids.length)
  expect(distinct(({ id }) => id).sort()).toEqual(ids)
  expect(distinct(({ idempotencyKey }) => idempotencyKey)).toHaveLength(ids.length)
  expect(distinct(({ id, idempotencyKey }) => id + idempotencyKey)).toHaveLength(ids.length)
})

test('effects that are in flight at SIGTERM finish and are committed, and the rest wait for the next run', async () => {
  const answering = gate()
  const { calls, env } = await endpoint(() => answering.opened)
  const project = await caseProject(
    { left: 1 },
    {
      main: `from: { left }, run: ({ left }) =>
        left.pipe(effect(({ key }, { signal }) => post(key, signal), { concurrency: 4 }))`,
    },
    env,
  )
  await project.send(KEYS.map((key) => to('left', key, 1)))
  const runner = project.start(['run', '--json'])
  await eventually(() => expect(calls).toHaveLength(4))
  const stopped = runner.stop('SIGTERM')
  await eventually(() => expect(runner.output.stderr).toMatch(/stopping/))
  await sleep(500)
  answering.open()
  expect(await stopped).toMatchObject({ code: 0, lines: [{ called: 4, waiting: 16 }] })
  expect(await project.runToIdle()).toMatchObject({ called: 16, waiting: 0 })
  expect(calls.toSorted()).toEqual(KEYS.toSorted())
})
