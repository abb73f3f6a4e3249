import { expect, it } from 'vitest'
import { partitionOf } from '../../src/records/partitioner.js'
import { jsonLines, makeProject } from '../support/project.js'
import { order, projectWithMenus } from './data.js'

it('publishes a file as Windows saves it, and then what `read --json` printed', async () => {
  const { write, ok } = makeProject()
  const orders = ['100:48069', 'é', 'b'].map((key) => order(key))
  write('orders.json', `\ufeff${JSON.stringify(orders, null, 2).replaceAll('\n', '\r\n')}`)
  expect((await ok(['publish', 'orders', 'orders.json', '--json'])).lines).toEqual([
    { topic: 'orders', published: 3 },
  ])
  const printed = {
    key: 'other',
    value: order('c'),
    partition: 5,
    offset: 70,
    timestamp: 1234,
    headers: { trace: 'é', none: null },
  }
  expect((await ok(['publish', 'orders'], { input: jsonLines([printed]) })).stdout).toBe(
    'Published 1 record to orders.\n',
  )
  const { lines } = await ok(['read', 'orders', '--json'])
  const expected = [
    ...orders.map((value) => ({ key: value.key, value, timestamp: expect.any(Number), headers: {} })),
    printed,
  ]
  expect(lines).toHaveLength(4)
  for (const line of expected)
    expect(lines).toContainEqual({ ...line, partition: partitionOf(line.key, 6), offset: expect.any(Number) })
})

it('reports the first 20 bad lines with their causes, and publishes nothing', async () => {
  const { weir, engine } = projectWithMenus()
  const huge = order('c', { event_id: 'x'.repeat(1_100_000) })
  const input = `${jsonLines([order('a'), order('b', { version: 'one' }), order(''), huge, { key: 'a', value: null }])}{"key":\u001b\n${jsonLines(Array(20).fill({}))}`
  const { code, stdout, stderr } = await weir(['publish', 'orders'], { input })
  expect([code, stdout]).toEqual([1, ''])
  expect(stderr.split('\n').filter((line) => line.includes('standard input, line'))).toEqual([
    expect.stringMatching(/line 2: .*version/),
    expect.stringMatching(/line 3: the key field "key" .* empty/),
    expect.stringMatching(/line 4: .*max.message.bytes is 1048588/),
    expect.stringMatching(/line 5: a null value deletes/),
    expect.stringMatching(/line 6: not valid JSON.*\\u001b/),
    ...Array(15).fill(expect.any(String)),
  ])
  expect(stderr).toContain('25 records are bad (the first 20 are above). Nothing was published.')
  const partitions = [0, 1, 2, 3, 4, 5].map((partition) => ({ topic: 'orders', partition }))
  expect(await engine.listOffsets(partitions, 'end')).toEqual([0, 0, 0, 0, 0, 0])
})

it("refuses a job's table, and text that is not UTF-8", async () => {
  const { weir } = makeProject()
  const [owned, latin1] = await Promise.all([
    weir(['publish', 'order-status']),
    weir(['publish', 'orders'], { input: Buffer.from(jsonLines([order('a')]), 'latin1') }),
  ])
  expect(owned).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Only the job order-status may write'),
  })
  expect(latin1).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--encoding windows-1252, or save it as UTF-8. Nothing was published.'),
  })
})

it.each([
  [[], (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  [[], (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  [['--encoding', 'windows-1252'], (text) => Buffer.from(text.replaceAll('€', '\x80'), 'latin1')],
])('reads other encodings, and a timestamp as ISO text (%#)', async (flags, encode) => {
  const { ok } = makeProject()
  const value = order('5€')
  const input = encode(jsonLines([{ value, timestamp: '2026-01-01T01:00:00.5+01:00' }]))
  await ok(['publish', 'orders', ...flags], { input })
  expect((await ok(['read', 'orders', '--json'])).lines).toMatchObject([{ value, timestamp: 1767225600500 }])
})

it('says which item of a one-line array is bad', async () => {
  const input = JSON.stringify([order('a'), order('b'), order('c', { version: 'one' })])
  expect((await makeProject().weir(['publish', 'orders'], { input })).stderr).toMatch(
    /line 1 \(item 3\): .*version/,
  )
})

it('refuses endless nesting and an endless line on a small heap', async () => {
  const input = `{"a":${'['.repeat(5_000_000)}}\n{"a":"${'x'.repeat(40_000_000)}`
  const env = { NODE_OPTIONS: '--max-old-space-size=96' }
  const { code, stderr } = await makeProject().weir(['publish', 'orders'], { input, env })
  expect(code).toBe(1)
  expect(stderr).toMatch(/line 1: .* 10000 levels of nesting\n.*line 2 is longer .* Nothing was published\./)
})
