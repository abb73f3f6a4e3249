import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, renameSync, rmSync, existsSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { record } from '../avro/support.js'
import { makeProject } from '../support/project.js'

const REGISTRY = process.env.WEIR_REGISTRY
const call = (path, method = 'GET', body = undefined) =>
  fetch(REGISTRY + path, { method, body, headers: { 'content-type': 'application/json' } })

const JOB = `
import { foldInto, inVersionOrder, job } from 'weir-streams'
import { events, sums } from '../schemas/topics.js'
const has = (name) => sums.schema.definition.fields.some((field) => field.name === name)
export default job({
  name: '@@sum',
  from: { events },
  run: ({ events }) => events.pipe(
    inVersionOrder({ deadline: '1h' }),
    foldInto(sums, (row, { version }) => ({ ...row, sum: (row?.sum ?? 0) + version, ...(has('last') && { last: version }) })),
  ),
})`

function summing(options) {
  const project = makeProject(options)
  rmSync(join(project.dir, 'schemas'), { recursive: true })
  rmSync(join(project.dir, 'jobs'), { recursive: true })
  project.write('jobs/sum.ts', JOB)
  project.write(
    'schemas/topics.ts',
    `import { table, topic } from 'weir-streams'
     import { Event, Sum } from './index.js'
     export const events = topic('@@events', Event, { partitions: 2 })
     export const sums = table('@@sums', Sum)`,
  )
  const shape = (name, fields) => project.write(`schemas/${name}.avsc`, JSON.stringify(record(fields, name)))
  const event = (more) => shape('Event', { key: 'string', version: 'int', ...more })
  const sum = (more) => shape('Sum', { sum: 'int', ...more })
  event()
  sum()
  const send = (...versions) =>
    project.publish(
      'events',
      versions.map((version) => ({ key: 'a', version })),
    )
  return { ...project, event, sum, send, run: () => project.weir(['run', '--until-idle']) }
}

const advice = ({ stderr }) =>
  [...stderr.matchAll(/`weir ([^`]+)`/g)].map(([, command]) => command.split(' '))

test.each([true, false])(
  'the advice at a refused start gets the job going (on Kafka: %s)',
  async (kafka) => {
    const { event, sum, send, run, ok, rows, name } = summing({ kafka })
    await send(1, 3)
    expect((await run()).code).toBe(0)

    event({ note: 'string' })
    expect(await run()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('"order" holds records of'),
    })
    const note = { of: 'string', default: 'none' }
    event({ note })
    sum({ note })
    await ok(['schemas', 'register'])
    await send(2)
    expect((await run()).code).toBe(0)
    expect(await rows('sums')).toEqual({ a: { sum: 6, note: 'none' } })

    if (kafka) await call(`/config/${name('sums')}-value`, 'PUT', '{"compatibility":"BACKWARD"}')
    sum({ note, last: 'int' })
    const refused = await run()
    expect(refused.stderr).toContain('Sum.last is new and has no default')
    const [register, rewind] = advice(refused)
    await ok(register)
    if (kafka) expect(await (await call(`/config/${name('sums')}-value`)).text()).toContain('BACKWARD')
    expect(advice(await run())).toEqual([rewind])
    await ok([...rewind, '--yes'])
    expect((await run()).code).toBe(0)
    expect(await rows('sums')).toEqual({ a: { sum: 6, note: 'none', last: 3 } })
    expect((await ok(['dlq', 'list', name('sum'), '--json'])).lines).toEqual([])

    // Undoing the rewind brings the old rows back.
    await ok(['rewind', name('sum'), '--to', 'before-rewind-1', '--yes'])
    expect(advice(await run())).toEqual([rewind])
  },
  180_000,
)

test.each([true, false])(
  'registers all or nothing, with no rule set (on Kafka: %s)',
  async (kafka) => {
    const { event, sum, weir, ok, name } = summing({ kafka })
    const statuses = ({ lines }) => lines.map(({ status }) => status)
    await ok(['schemas', 'register'])
    event({ note: { of: 'string', default: '' } })
    sum({ last: 'int' })
    const refused = await weir(['schemas', 'register', '--json'])
    expect([refused.code, ...statuses(refused)]).toEqual([2, 'compatible', 'incompatible'])
    await ok(['schemas', 'register', '--dry-run', '--allow-breaking', `${name('sums')}-value`])
    const checked = await weir(['schemas', 'check', '--registry', '--json'])
    expect([checked.code, ...statuses(checked)]).toEqual([2, 'compatible', 'incompatible'])
    if (!kafka) return

    const [subject, full] = [`${name('sums')}-value`, '{"compatibility":"FULL"}']
    await call(`/config/${subject}`, 'PUT', full)
    const ruled = await weir(['schemas', 'register', '--allow-breaking', subject])
    expect(ruled).toMatchObject({ code: 2, stdout: expect.stringMatching(/FULL, refuses it.*--lift-rule/) })
    expect(await (await call(`/subjects/${name('events')}-value/versions`)).json()).toEqual([1])
  },
  120_000,
)

test('checks against git: history, moved files, names across files, and refs that look like options', async () => {
  const { dir, write, sum, weir } = summing()
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: dir })
  const commit = () => (git('add', 'schemas'), git('commit', '-qm', 'change'))
  const check = (...args) => weir(['schemas', 'check', ...args])
  git('init', '-qb', 'main')
  write('schemas/Money.avsc', JSON.stringify(record({ cents: 'int' }, 'Money')))
  sum({ total: 'Money', note: { of: 'string', default: '' } })
  commit()
  sum({ total: 'Money' })
  commit()
  git('checkout', '-qb', 'work')
  renameSync(join(dir, 'schemas/Event.avsc'), join(dir, 'schemas/é v.avsc'))
  expect(await check()).toMatchObject({ code: 0, stdout: expect.stringContaining('Event: unchanged') })

  sum({ total: 'Money', note: { of: 'int', default: 0 } })
  write('schemas/Money.avsc', JSON.stringify(record({ cents: 'long' }, 'Money')))
  commit()
  const { code, stdout } = await check()
  expect(code).toBe(2)
  expect(stdout).toMatch(/Sum.note was string and is now int.*against commit/)
  expect(stdout).toMatch(/Sum.total.cents was int and is now long.*against main/)
  expect((await check('--against', 'main', '--compatibility', 'backward')).code).toBe(0)
  expect(await check('--against=--output=x')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no commit'),
  })
  expect(existsSync(join(dir, 'x'))).toBe(false)
}, 60_000)

test('a job waits out every kind of outage of a registry behind mutual TLS and a token', async () => {
  const { dir, write, send, event, ok, weir, start, rows, name } = summing({ kafka: true })
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1']
  const files = ['-keyout', 'key.pem', '-out', 'cert.pem']
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, ...files], {
    cwd: dir,
    stdio: 'ignore',
  })
  const [key, cert] = ['key.pem', 'cert.pem'].map((file) => readFileSync(join(dir, file)))
  let fault
  const server = createServer({ key, cert, ca: cert, requestCert: true }, async (request, response) => {
    if (fault === 'hang') return
    if (fault || request.headers.authorization !== 'Bearer s3cret')
      return response.writeHead(fault ?? 401).end()
    const answer = await call(request.url, request.method, (await text(request)) || undefined)
    response.writeHead(answer.status).end(await answer.text())
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const env = { WEIR_REGISTRY: `https://127.0.0.1:${server.address().port}` }
  const configure = (ssl) =>
    write(
      'weir.config.ts',
      Buffer.from(
        `\ufeffimport { readFileSync } from 'node:fs'\r
         const [key, cert]: Buffer[] = ['key.pem', 'cert.pem'].map((file) => readFileSync(file))\r
         export default process.env.WEIR_REGISTRY.startsWith('https')\r
           ? { threads: 1, registry: { token: async () => 's3cret', timeout: '2s', ssl: ${ssl} } } : {}`,
        'utf16le',
      ),
    )
  for (const [ssl, hint] of [
    ['{}', 'set registry.ssl.ca'],
    ['{ ca: cert }', 'client certificate'],
    [`{ ca: 'cert.pem' }`, 'contents'],
  ]) {
    configure(ssl)
    expect((await weir(['schemas', 'check'], { env })).stderr).toContain(hint)
  }
  configure('{ ca: cert, cert, key }')
  await send(1)
  const runner = start(['run'], { env })
  await vi.waitFor(async () => expect(await rows('sums')).toEqual({ a: { sum: 1 } }), 60_000)

  fault = 503
  event({ note: { of: 'string', default: '' } })
  await ok(['schemas', 'register'])
  await send(2)
  for (const [next, warning] of [
    [503, 'HTTP 503'],
    [429, 'HTTP 429'],
    [401, 'may have expired'],
    ['hang', 'did not answer'],
  ]) {
    fault = next
    await vi.waitFor(
      () => expect(runner.output.stderr).toMatch(new RegExp(`is paused: .*${warning}`)),
      30_000,
    )
  }
  fault = undefined
  await vi.waitFor(async () => expect((await rows('sums')).a.sum).toBe(3), 30_000)
  expect(await runner.stop()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('s3cret') })
  expect((await ok(['dlq', 'list', name('sum'), '--json'])).lines).toEqual([])
}, 180_000)

test('--skip-missing dead-letters a parked message that cannot be read, and goes on', async () => {
  const { event, send, run, ok, rows, publish } = summing()
  await send(2)
  await run()
  event({ note: 'string' })
  await ok(['schemas', 'register', '--allow-breaking', 'events-value'])
  await publish('events', [{ key: 'a', version: 1, note: '' }])
  await ok(['run', '--until-idle', '--skip-missing'])
  expect(await rows('sums')).toEqual({ a: { sum: 1 } })
  expect((await ok(['dlq', 'list', 'sum', '--json'])).lines).toHaveLength(1)
}, 60_000)
