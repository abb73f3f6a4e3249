import { expect, test } from 'vitest'
import { orderEvents, seeded, valuesOn } from '../../scripts/orders.js'
import { freePorts } from '../services/ports.js'
import { eventually } from '../support/connection.js'
import { makeProject } from '../support/project.js'

const jobFile = (body, imports = '') => ({
  'jobs/other.ts': `import { job, inVersionOrder, token } from 'weir-streams'
import { orders } from '../schemas/topics.js'
import { tap } from 'rxjs'
${imports}
export default job({ name: 'other', from: { orders }, ${body} })`,
})
const someOrders = valuesOn('orders', orderEvents(3, seeded(1)))

const closedPort = async () => (await freePorts(1))[0]

async function failure(options, args = []) {
  const { code, stderr } = await makeProject(options).weir(['run', '--until-idle', ...args])
  expect(code).toBe(1)
  expect(stderr).not.toMatch(/^\s+at /m)
  return stderr
}

test.each([
  ['an unknown job', {}, ['nope'], /There is no job "nope"\. The jobs are: order-status/],
  ['a bad flag', {}, ['--threads', 'many'], /--threads.*whole number/],
  [
    'no fallback in production',
    { env: { NODE_ENV: 'production' } },
    [],
    /WEIR_BROKERS is not set.*production/,
  ],
  [
    'a broker with no port',
    { env: { WEIR_BROKERS: 'localhost' } },
    [],
    /"localhost", which is not host:port/,
  ],
  [
    'a misspelt setting',
    { files: { 'weir.config.ts': 'export default { thread: 2 }' } },
    [],
    /weir\.config\.ts.*no option "thread".*threads/,
  ],
  [
    'a syntax error',
    { files: { 'jobs/other.ts': 'export default job({\n  name: ,' } },
    [],
    /jobs\/other\.ts.*Unexpected token/,
  ],
  [
    'a bad option',
    { files: jobFile(`run: ({ orders }) => orders.pipe(inVersionOrder({ deadline: 30 }))`) },
    [],
    /jobs\/other\.ts:5.*deadline of inVersionOrder\(\) must be a duration such as .* but is 30/,
  ],
])('%s gets its cause and fix, with no stack', async (_, options, args, message) => {
  expect(await failure(options, args)).toMatch(message)
})

test('an unreachable broker is named', async () => {
  const address = `127.0.0.1:${await closedPort()}`
  const stderr = await failure({ env: { WEIR_BROKERS: address, WEIR_REGISTRY: `http://${address}` } })
  expect(stderr).toContain(address)
  expect(stderr).toContain('WEIR_BROKERS')
})

test('jobs get their services from the container in weir.config.ts', async () => {
  const project = makeProject({
    files: {
      ...jobFile(
        `inject: { say: token('say') }, run: ({ orders }, { say }) => orders.pipe(tap(({ key }) => say(key)))`,
      ),
      'weir.config.ts': `import { Container } from 'inversify'
        import { defineConfig, token } from 'weir-streams'
        const container = new Container()
        container.bind(token('say')).toConstantValue((text: string) => console.log('saw', text))
        export default defineConfig({ container })`,
    },
  })
  await project.publish('orders', someOrders)
  const { stdout } = await project.ok(['run', 'other', '--until-idle'])
  expect(stdout.match(/^saw .*/gm).sort()).toEqual(['saw order-0', 'saw order-1', 'saw order-2'])
})

test('a thread that never returns is reported and replaced', async () => {
  const hangOnce = `() => { if (!existsSync('hung')) for (writeFileSync('hung', ''); ; ); }`
  const project = makeProject({
    files: jobFile(
      `timeout: '500ms', run: ({ orders }) => orders.pipe(tap(${hangOnce}))`,
      `import { existsSync, writeFileSync } from 'node:fs'`,
    ),
  })
  await project.publish('orders', someOrders)
  const runner = project.start(['run', '--until-idle', '--threads', '1'])
  await eventually(() => expect(runner.output.stderr).toMatch(/other has been stuck in partition \d/))
  expect((await runner.done).code).toBe(0)
  expect(Object.keys(await project.rows('order-status'))).toHaveLength(3)
})
