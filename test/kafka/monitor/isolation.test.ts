import { expect, test } from 'vitest'
import { jobFile, ordersOf, serving, until } from '../../monitor/support.js'
import { makeProject } from '../../support/project.js'

const orders = ordersOf(6)

async function projectWith(files) {
  const project = makeProject({ kafka: true })
  await project.publish('orders', orders.slice(0, 3))
  for (const [path, text] of Object.entries(files)) project.write(path, text)
  return project
}

test.each([
  ['partition \\d', `tap(() => { while (!existsSync('mended')); })`],
  ['a callback', `effect(async () => { await 0; while (!existsSync('mended')); })`],
])('a job that is stuck in %s fails liveness, says where, and holds up no other', async (where, operator) => {
  const project = await projectWith(jobFile('bad', operator, { options: `timeout: '1s',` }))
  const runner = await serving(project, ['--threads', '1'])
  const { get, metric } = runner
  await until(async () => expect(await metric('weir_thread_losses_total', 'bad', 'stall')).toBeGreaterThan(1))
  const { status, body } = await get('/livez')
  expect(status).toBe(503)
  expect(body).toMatch(new RegExp(`bad has been stuck in ${where} .*jobs/bad\\.ts:5`))

  await project.publish('orders', orders.slice(3))
  await until(async () => expect(Object.keys(await project.rows('order-status'))).toHaveLength(6))
  expect(runner.output.stderr.match(/order-status: running/g).length).toBeLessThanOrEqual(2)
  expect([
    await metric('weir_job_isolated', 'bad'),
    await metric('weir_job_isolated', 'order-status'),
  ]).toEqual([1, 0])

  project.write('mended', '')
  await until(async () => expect((await get('/readyz')).status).toBe(200))
  expect((await get('/livez')).status).toBe(200)
  expect((await runner.stop()).code).toBe(0)
})

test.each([
  [
    'calls process.exit()',
    `effect(() => process.exit(3))`,
    /bad called process\.exit\(3\), at .*jobs\/bad\.ts:5/,
  ],
  [
    'leaves a rejection with no stack',
    `tap(() => void Promise.reject('oops'))`,
    /One of .* nothing caught: .*oops[^]*order-status shares threads/,
  ],
])('a job that %s stops alone, and the exit code says so', async (_, operator, message) => {
  const project = await projectWith(jobFile('bad', operator))
  const { code, stderr, lines } = await project.weir([
    'run',
    '--until-idle',
    '--create-topics',
    '--json',
    '--threads',
    '1',
  ])
  expect(stderr).toMatch(message)
  expect(stderr).toContain('bad has stopped. Time after time')
  expect(lines.map(({ job, failed }) => [job, failed])).toEqual([
    [project.name('bad'), true],
    [project.name('order-status'), false],
  ])
  expect(code).toBe(1)
  expect(Object.keys(await project.rows('order-status'))).toHaveLength(3)
})

test('jobs that cannot start fail readiness and not liveness, and the others run', async () => {
  const project = await projectWith({
    ...jobFile('exits', '', { top: 'process.exit(2)' }),
    ...jobFile('refused', 'scan((sum) => sum)', { top: `import { scan } from 'rxjs'` }),
    'jobs/typo.ts': 'export default job({ name: ,',
  })
  const runner = await serving(project)
  await until(async () =>
    expect(await runner.metric('weir_messages_total', 'order-status', '"read"')).toBe(3),
  )
  const { status, body } = await runner.get('/readyz')
  expect([status, (await runner.get('/livez')).status]).toEqual([503, 200])
  expect(body.match(/\S+(?=: failed)/g).sort()).toEqual([
    'jobs/exits.ts',
    'jobs/typo.ts',
    project.name('refused'),
  ])
  const { code, stderr } = await runner.stop()
  expect(stderr).toContain('jobs/exits.ts cannot start. It called process.exit(2)')
  expect(code).toBe(1)
})
