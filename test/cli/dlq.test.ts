import * as fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Settled } from '../../src/admin/settled.js'
import { parseTime } from '../../src/base/time.js'
import { dlqScenarios } from '../client/dlq-scenarios.js'
import { makeProject } from '../support/project.js'

dlqScenarios(false)

test('a perRegion job needs a region, and an empty filter is refused', async () => {
  const job = `import { job } from 'weir-streams'
    import { orders } from '../schemas/topics.js'
    export default job({ name: 'local', perRegion: true, from: { orders }, run: ({ orders }) => orders })`
  const { weir } = makeProject({ files: { 'jobs/local.ts': job } })
  const [none, named, empty] = await Promise.all([
    weir(['dlq', 'list', 'local']),
    weir(['dlq', 'drop', 'local', '--region', 'eu', '--all', '--json']),
    weir(['dlq', 'drop', 'local', '--error', '']),
  ])
  expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining('--region') })
  expect(named).toMatchObject({ code: 0, lines: [{ dropped: 0 }] })
  expect(empty).toMatchObject({ code: 1, stderr: expect.stringContaining('must not be empty') })
})

test('settled ranges agree with a set of offsets, across blocks', async () => {
  const offset = fc.integer({ min: 16_360, max: 16_410 })
  const property = fc.property(fc.array(fc.tuple(offset, fc.nat(8))), offset, (ranges, asked) => {
    const settled = new Settled('id')
    for (const [from, length] of ranges) settled.add(0, from, from + length)
    let open = asked
    while (ranges.some(([from, length]) => open >= from && open < from + length)) open++
    expect([settled.nextOpen(0, asked), settled.nextOpen(1, asked)]).toEqual([open, asked])
  })
  await fc.assert(property, { seed: 1, numRuns: 500 })
})

test('a time is a duration back or ISO, and local without a zone', () => {
  vi.stubEnv('TZ', 'Asia/Tokyo')
  onTestFinished(() => void vi.unstubAllEnvs())
  const iso = (text) => new Date(parseTime('--since', text, 86_400_000)).toISOString()
  expect(iso('2h')).toBe('1970-01-01T22:00:00.000Z')
  for (const text of [
    '2027-01-02',
    '2027-01-02 00:00',
    '2027-01-01t15:00:00.0z',
    '2027-01-01T10:00-05',
    '2027-01-01T20:30+0530',
  ])
    expect(iso(text)).toBe('2027-01-01T15:00:00.000Z')
  for (const text of [
    '01/02/2027',
    '2027-02-30',
    '2027-01-02T25:00',
    '2027-01-02T10:00+99',
    '2027',
    '-2h',
    '',
  ])
    expect(() => iso(text)).toThrow('--since must be')
})
