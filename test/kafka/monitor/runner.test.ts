import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { jobFile, ordersOf, serving, until } from '../../monitor/support.js'
import { makeProject, ROOT } from '../../support/project.js'

test('a runner tells of its jobs and their alarms, and stays alive while they wait', async () => {
  const project = makeProject({
    kafka: true,
    files: {
      ...jobFile('dead', `tap(() => { throw new Error('no') })`, { options: 'retry: { attempts: 1 },' }),
      ...jobFile('away', `tap(() => { throw new Outage('away') })`, {
        options: `timeout: '500ms', alarms: { lag: 0 },`,
        top: `import { Outage } from 'weir-streams'`,
      }),
    },
  })
  await project.publish('orders', ordersOf(5))
  const runner = await serving(project, [], { env: { WEIR_LOG: '' } })
  const { get, metric } = runner
  await until(async () => {
    expect(await metric('weir_messages_total', 'order-status', '"folded"')).toBe(5)
    expect(await metric('weir_dead_letters', 'dead')).toBe(5)
    expect(await metric('weir_alarm', 'dead', '"deadLetters"')).toBe(1)
    expect(await metric('weir_lag_records', 'away')).toBe(5)
    expect(await metric('weir_alarm', 'away', '"lag"')).toBe(1)
    expect(await metric('weir_alarm', 'order-status')).toBe(0)
  })
  await project.ok(['pause', project.name('dead')])
  expect((await get('/readyz')).body).toContain('dead: paused')
  for (const path of ['/livez', '/healthz', '/readyz/?verbose']) expect((await get(path)).status).toBe(200)
  expect((await get('/other')).status).toBe(404)

  const { body } = await get('/metrics')
  expect(body).not.toMatch(/order-\d/)
  const own = body.split('\n').filter((line) => /^(# \w+ )?weir_/.test(line))
  execFileSync('promtool', ['check', 'metrics'], { input: `${own.join('\n')}\n` })
  const namesIn = (text) => new Set(text.match(/\bweir_(?!job\b|region\b)\w+/g))
  const read = (path) => namesIn(readFileSync(join(ROOT, path), 'utf8'))
  expect(read('docs/monitoring.md')).toEqual(namesIn(body))
  expect([...namesIn(body)]).toEqual(expect.arrayContaining([...read('deploy/prometheus-rules.yml')]))

  const check = await project.weir(['status', project.name('away'), '--check'], { env: { WEIR_LOG: 'json' } })
  expect([check.code, check.stdout]).toEqual([2, expect.stringContaining('Its lag is over 0.')])
  const second = await project.weir(['run'], { env: { WEIR_PORT: new URL(runner.url).port } })
  expect([second.code, second.stderr]).toEqual([1, expect.stringMatching(/EADDRINUSE.*--port/)])

  const logged = (await runner.stop()).stderr
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
  const entry = (level, job, text) => ({
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    level,
    job: project.name(job),
    message: expect.stringContaining(text),
  })
  expect(logged).toContainEqual(entry('warn', 'dead', 'deadLetters alarm'))
  expect(logged).toContainEqual(entry('warn', 'away', 'is paused: away'))
})
