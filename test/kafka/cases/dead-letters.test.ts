import { ConfigResourceTypes } from 'kafkajs'
import { expect, test } from 'vitest'
import { eventually, kafkaAdmin } from '../../support/connection.js'
import { caseProject, to } from './support.js'

test('a record that always fails is dead-lettered once, and nothing commits while that write fails', async () => {
  const project = await caseProject(
    { left: 1 },
    {
      main: `from: { left }, run: ({ left }) =>
        left.pipe(foldInto(traces, (row, message) => (message.key === 'bad' ? { seen: 1 } : trace(row, message))))`,
    },
  )
  const admin = await kafkaAdmin()
  const dlq = `weir.${project.name('main')}.dlq`
  async function limitDeadLetters(bytes) {
    const configEntries = [{ name: 'max.message.bytes', value: String(bytes) }]
    await admin.alterConfigs({ resources: [{ type: ConfigResourceTypes.TOPIC, name: dlq, configEntries }] })
    await eventually(async () =>
      expect((await project.engine.describeTopics([dlq])).get(dlq).maxBatchBytes).toBe(bytes),
    )
  }
  const runner = project.start(['run'])
  await project.send([to('left', 'good', 1)])
  await project.caughtUp()
  const { done } = await project.progress('main')

  // Under the running job, so that it is the broker that refuses.
  await limitDeadLetters(100)
  const bad = to('left', 'bad', 1, 'x', { raw: { headers: [['from', Buffer.from('test')]] } })
  await project.send([to('left', 'good', 2), bad, to('left', 'good', 3)])
  expect(await runner.done).toMatchObject({ code: 1, stderr: expect.stringContaining(dlq) })
  expect(await project.progress('main')).toMatchObject({ done })
  expect(await project.seen()).toEqual({ good: '1' })

  await limitDeadLetters(2 ** 20)
  await project.runToIdle()
  await project.runToIdle()
  expect(await project.seen()).toEqual({ good: '1 2 3' })
  const [letter, ...others] = await project.deadLetters()
  expect(others).toEqual([])
  expect(letter).toMatchObject({ key: Buffer.from('bad'), value: project.encode('left', bad.value).value })
  expect(Object.fromEntries(letter.headers.map(([name, text]) => [name, String(text)]))).toMatchObject({
    from: 'test',
    'weir-topic': project.name('left'),
    'weir-partition': '0',
    'weir-offset': String(done + 1),
    'weir-reason': expect.stringMatching(/seen/),
  })
})
