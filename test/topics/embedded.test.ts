import { join } from 'node:path'
import { expect, test } from 'vitest'
import { differences } from '../../src/admin/topics/difference.js'
import { openEmbeddedEngine } from '../../src/engines/embedded/index.js'
import { makeProject } from '../support/project.js'
import { topicScenarios } from './scenarios.js'

topicScenarios(false, ({ dir }) => openEmbeddedEngine(join(dir, '.weir/embedded')))

test.each([
  ['retention.ms', '1000', '-1', ['safe']],
  ['retention.ms', '1000', '999', ['risky']],
  ['retention.ms', '9223372036854775807', '1000', ['risky']],
  ['cleanup.policy', 'compact,delete', 'compact', ['risky']],
  ['max.message.bytes', '900', '1000', ['safe']],
  ['max.message.bytes', '1000', '900', []],
])('%s from %s to %s is %j', (setting, from, to, verdicts) => {
  const found = { partitions: 1, config: { [setting]: from } }
  const changes = differences({ spec: { name: 't' }, config: { [setting]: to } }, found)
  expect(changes.map(({ verdict }) => verdict)).toEqual(verdicts)
})

test('partitions are never removed', () => {
  const [change] = differences(
    { spec: { name: 't' }, partitions: 2, config: {} },
    { partitions: 3, config: {} },
  )
  expect(change.verdict).toBe('impossible')
})

const twice = `
  import { topic } from 'weir-streams'
  import { Bill } from './index.js'
  export const [a, b] = [1, 2].map((partitions) => topic('twice', Bill, { partitions }))`

test.each([
  ['a broken job', { 'jobs/broken.ts': 'export default =' }, [], 'jobs/broken.ts'],
  ['two declarations that differ', { 'schemas/twice.ts': twice }, [], 'twice is declared twice'],
  ['a misspelt topic', {}, ['--allow', 'ordres'], '"ordres", which is not one of'],
])('%s stops it', async (_, files, flags, message) => {
  const { code, stdout, stderr } = await makeProject({ files }).weir(['topics', 'apply', ...flags])
  expect([code, stdout, stderr]).toEqual([1, '', expect.stringContaining(message)])
})
