import { expect, test } from 'vitest'
import { outputsOf, reachOf } from '../../../src/tenure/reach.js'
import { caseProject, to } from '../cases/support.js'

test('a topic that perKey has published to stays known through a run that publishes nothing', async () => {
  const onMessage = `({ value }, { publish }) => { if (value.text === 'loud') publish(out, value) }`
  const project = await caseProject(
    { left: 1, out: 1 },
    {
      main: `from: { left }, run: ({ left }) => left.pipe(perKey({ state: Trace, onMessage: ${onMessage} }))`,
    },
  )
  const group = project.name('main')
  const shuffleTopic = `weir.${group}.shuffle`
  const reached = async () => {
    const topics = await project.engine.describeTopics([shuffleTopic])
    return (await reachOf(project.engine, { group, shuffleTopic, topics })).topics
  }
  for (const [text, known] of [
    ['quiet', []],
    ['loud', [project.name('out')]],
    ['quiet', [project.name('out')]],
  ]) {
    await project.send([to('left', 'a', 1, text)])
    await project.runToIdle()
    expect(await reached()).toEqual([shuffleTopic, ...known])
  }
})

test('a note lists only as many outputs as brokers let it hold', () => {
  const names = Array.from({ length: 40 }, (_, at) => String(at).padEnd(249, 'x'))
  const plan = { group: 'g', topics: new Map([['now', {}]]), inputs: [], tables: [] }
  expect(outputsOf(plan, names)).toEqual(['now', ...names.slice(0, 8)])
})
