import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { makeProject, ROOT } from '../../support/project.js'

const FILES = {
  // It exports nothing until it is flushed.
  'sdk.js': `import { appendFileSync } from 'node:fs'
    import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node'
    const line = (span) => JSON.stringify({ name: span.name, ...span.spanContext(), parent: span.parentSpanContext?.spanId,
      attributes: span.attributes, status: span.status }) + '\\n'
    const exporter = { export: (spans, done) => (appendFileSync('spans', spans.map(line).join('')), done({ code: 0 })) }
    export const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 1e7 })] })
    provider.register()`,
  'weir.config.ts': `if (process.env.TRACED) await import('./sdk.js')\nexport default {}`,
  'schemas/steps.js': `import { avro, topic } from 'weir-streams'
    const Step = avro({ type: 'record', name: 'Step', fields: [{ name: 'key', type: 'string' }, { name: 'version', type: 'int' }] })
    export const steps = topic('@@steps', Step)
    export const done = topic('@@done', Step)`,
  'send.js': `import { trace } from '@opentelemetry/api'
    import { createClient } from 'weir-streams/client'
    import { provider } from './sdk.js'
    import { steps } from './schemas/steps.js'
    const weir = await createClient({ createTopics: true })
    await trace.getTracer('app').startActiveSpan('request', (span) =>
      weir.publish(steps, { key: 'private', version: 1 }).then(() => span.end()))
    await Promise.all([weir.close(), provider.forceFlush()])`,
  'jobs/steps.ts': `import { trace } from '@opentelemetry/api'
    import { tap } from 'rxjs'
    import { effect, inVersionOrder, job, publishTo, rekey } from 'weir-streams'
    import { webhook } from 'weir-streams/webhook'
    import { done, steps } from '../schemas/steps.js'
    export default job({ name: '@@steps', from: { steps }, retry: { attempts: 1 }, run: ({ steps }) => steps.pipe(
      tap(({ value }) => { if (value.version < 0) throw new RangeError('private') }),
      inVersionOrder({ deadline: '1h' }),
      rekey(({ key }) => key + '-moved'),
      effect(async () => { await 0; trace.getTracer('app').startSpan('own').end() }),
      webhook({ url: process.env.HOOK, secret: null }),
      publishTo(done)) })`,
}

async function setUp() {
  const hooks = []
  const server = createServer((request, response) => (hooks.push(request.headers), response.end()))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const project = makeProject({
    kafka: true,
    files: FILES,
    env: { HOOK: `http://127.0.0.1:${server.address().port}/` },
  })
  symlinkSync(join(ROOT, 'node_modules/@opentelemetry'), join(project.dir, 'node_modules/@opentelemetry'))
  const run = (env) => project.ok(['run', project.name('steps'), '--until-idle', '--create-topics'], { env })
  const published = async () => (await project.ok(['read', project.name('done'), '--json'])).lines
  return { project, hooks, run, published }
}

test('a trace goes from the client through parking, a restart, forwarding and calls, to the outputs', async () => {
  const { project, hooks, run, published } = await setUp()
  await project.publish('steps', [
    { key: 'private', version: 2 },
    { key: 'bad', version: -1 },
  ])
  await run({ TRACED: '1' })
  await promisify(execFile)(process.execPath, ['send.js'], { cwd: project.dir })
  await run({ TRACED: '1' })

  const text = readFileSync(join(project.dir, 'spans'), 'utf8').replaceAll(project.name(''), '')
  const spans = text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
  const lineOf = (id) => {
    const { name, parent } = spans.find(({ spanId }) => spanId === id)
    return parent ? `${lineOf(parent)} > ${name}` : name
  }
  const linesOf = (headers) => headers.map(({ traceparent }) => lineOf(traceparent.split('-')[2]))
  const starts = ['request > send steps > process steps', 'process steps > resume order']
  const ending = (end) =>
    starts.map((start) => expect.stringMatching(new RegExp(`^${start} > receive \\S+ > ${end}$`)))
  expect(linesOf(hooks)).toEqual(ending('resume effect > call webhook'))
  expect(linesOf((await published()).map(({ headers }) => headers))).toEqual(
    ending('resume effect > resume webhook'),
  )
  expect(spans.filter(({ name }) => name === 'own').map(({ spanId }) => lineOf(spanId))).toEqual(
    ending('call effect > own'),
  )
  expect(spans.filter(({ status }) => status.code === 2)).toMatchObject([
    { attributes: { 'error.type': 'RangeError' } },
  ])
  expect(text).not.toContain('private')
})

test('with no SDK, nothing is added', async () => {
  const { project, hooks, run, published } = await setUp()
  await project.publish('steps', [{ key: 'a', version: 1 }])
  await run({})
  expect([hooks.length, JSON.stringify([hooks, await published()]).includes('traceparent')]).toEqual([
    1,
    false,
  ])
})
