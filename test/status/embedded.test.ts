import { expect, test } from 'vitest'
import { eventually } from '../support/connection.js'
import { makeProject } from '../support/project.js'
import { statusScenarios } from './scenarios.js'

statusScenarios(false)

test('a broken job file is named, and hides no other job', async () => {
  const { weir } = makeProject({ files: { 'jobs/broken.ts': 'export default nothing' } })
  const [all, named] = await Promise.all([weir(['status', '--json']), weir(['status', 'broken'])])
  expect(all).toMatchObject({ code: 1, stderr: expect.stringContaining('broken.ts') })
  expect(all.lines).toMatchObject([{ job: 'order-status', state: 'never run' }])
  expect(named).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/declares "broken"[^]*broken\.ts/),
  })
})

test('--watch goes on until it is interrupted', async () => {
  const watching = makeProject().start(['status', '--watch', '--json'])
  await eventually(() => expect(watching.output.stdout.match(/never run/g)?.length).toBeGreaterThan(1))
  expect((await watching.stop('SIGINT')).code).toBe(0)
})
