import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { unique, write } from '../../engines/contract.js'
import { config } from '../../runner/scenarios.js'
import { eventually } from '../../support/connection.js'
import { caseProject, endpoint, gate, range, to } from './support.js'

test('a call to a dead endpoint times out and is retried, while membership holds and other keys go on', async () => {
  const revived = gate()
  const { calls, env } = await endpoint(({ key }) => key === 'dead' && revived.opened)
  const project = await caseProject(
    { left: 1 },
    {
      main: `from: { left }, run: ({ left }) => left.pipe(
        effect(({ key }, { signal, attempt }) => post({ key, attempt }, signal), { timeout: '6500ms' }),
        foldInto(traces, trace))`,
    },
    env,
  )
  // The call outlasts the session.
  project.write(...Object.entries(config({ sessionTimeout: '6s' }))[0])
  await project.send([to('left', 'dead', 1), to('left', 'dead', 2), to('left', 'alive', 1)])
  const runner = project.start(['run'])
  await eventually(async () => expect(await project.seen()).toEqual({ alive: '1' }))
  await eventually(() => expect(calls).toContainEqual({ key: 'dead', attempt: 2 }))
  revived.open()
  await eventually(async () => expect(await project.seen()).toEqual({ alive: '1', dead: '1 2' }))
  expect(calls.filter(({ key }) => key === 'dead').map(({ attempt }) => attempt)).toEqual([1, 2, 1])
  expect((await runner.stop()).stderr.match(/running \d of|goes back/g)).toHaveLength(1)
})

test('a job that is stuck in its own code says where, and goes on from its last commit', async () => {
  const project = await caseProject(
    { left: 3 },
    {
      main: `timeout: '500ms', from: { left }, run: ({ left }) => left.pipe(
        tap(() => {
          if (process.env.WAS_STUCK) return
          process.env.WAS_STUCK = 'yes'
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
        }),
        foldInto(traces, trace))`,
    },
  )
  await project.send([to('left', 'a', 1, '1', { partition: 2 })])
  const { stderr } = await project.ok(['run', '--until-idle'])
  expect(stderr).toContain(`${project.name('main')} has been stuck in partition 2`)
  expect(await project.seen()).toEqual({ a: '1' })
})

test("an input that is stalled by another producer's open transaction does not hold up the others", async () => {
  const project = await caseProject(
    { left: 1, right: 1 },
    {
      main: `from: { left, right }, run: ({ left, right }) => merge(left, right).pipe(foldInto(traces, trace))`,
    },
  )
  const stalled = await project.engine.openProducer(unique('stalled'))
  onTestFinished(() => stalled.close())
  const record = project.encode('left', to('left', 'slow', 1).value)
  await stalled.send([write({ topic: project.name('left'), partition: 0 }, [record])])
  await project.send([to('left', 'slow', 2), to('right', 'quick', 1)])
  project.start(['run'])
  await eventually(async () => expect(await project.seen()).toEqual({ quick: '1' }))
  await stalled.commit({ writes: [] })
  await eventually(async () => expect(await project.seen()).toEqual({ quick: '1', slow: '1 2' }))
})

test('a blocked effect pauses the input that feeds it, and no other', async () => {
  const unblocked = gate()
  const { env } = await endpoint(() => unblocked.opened)
  const project = await caseProject(
    { left: 1, right: 1 },
    {
      main: `from: { left, right }, run: ({ left, right }) => {
        let answer
        return merge(
          left.pipe(effect(() => (answer ??= post({})), { timeout: '1h' })),
          right.pipe(foldInto(traces, trace)),
        )
      }`,
    },
    env,
  )
  const taken = async () => {
    const at = { topic: project.name('left'), partition: 0 }
    return (await project.engine.committedOffsets(project.name('main'), [at]))[0]
  }
  await project.send(range(25_000).map((at) => to('left', `key-${at}`, 1)))
  const runner = project.start(['run', '--until-idle', '--json'])
  await eventually(async () => expect(await taken()).toBe(10_000))
  await project.send([to('right', 'quick', 1)])
  await eventually(async () => expect(await project.seen()).toEqual({ quick: '1' }), 10_000)
  await sleep(300)
  expect(await taken()).toBe(10_000)
  unblocked.open()
  expect((await runner.done).lines).toMatchObject([{ called: 25_000, waiting: 0 }])
})
