// Times the console on a large project, on the embedded engine: `npx jiti test/console/measure.ts`.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const [ROWS, LETTERS, PARKED, JOBS] = [1_000_000, 100_000, 100_000, 100]
const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const JOB = `import { avro, foldInto, inVersionOrder, job, table, topic } from 'weir-streams'
import { BadRecord } from 'weir-streams/client'
const fields = [{ name: 'key', type: 'string' }, { name: 'version', type: 'int' }]
const Event = avro({ type: 'record', name: 'Event', fields })
const fold = (_, { key, value }) => { if (key.startsWith('bad')) throw new BadRecord('it is bad'); return { ...value } }
const make = (name) => job({
  name, from: { events: topic(name + '-events', Event) }, stopAfter: { inARow: Infinity, share: 1 },
  run: ({ events }) => events.pipe(inVersionOrder({ deadline: '1d' }), foldInto(table(name, Event), fold)),
})
${Array.from({ length: JOBS }, (_, n) => `export const job${n} = make('job-${n}')`).join('\n')}`

const cwd = mkdtempSync(join(tmpdir(), 'weir-measure-'))
const options = {
  cwd,
  env: { ...process.env, WEIR_BROKERS: '', WEIR_REGISTRY: '', WEIR_DATA: '', WEIR_CONSOLE_TOKEN: '' },
}
const weir = (...args) => [process.execPath, [join(ROOT, 'bin/weir.js'), ...args]]
const events = (name, count, version) =>
  Array.from(
    { length: count },
    (_, n) => `{"key":"${name}-${(n * 7919) % count}","version":${version}}\n`,
  ).join('')

for (const folder of ['jobs', 'node_modules']) mkdirSync(join(cwd, folder))
symlinkSync(ROOT, join(cwd, 'node_modules/weir-streams'))
writeFileSync(join(cwd, 'jobs/all.ts'), JOB)
const input = events('order', ROWS, 1) + events('bad', LETTERS, 1) + events('early', PARKED, 2)
execFileSync(...weir('publish', 'job-0-events'), { ...options, input, stdio: 'pipe' })
execFileSync(...weir('run', 'job-0', '--until-idle', '--threads', '1'), {
  ...options,
  stdio: 'pipe',
  maxBuffer: Infinity,
})

const server = spawn(...weir('console', '--port', '0', '--json'), options)
try {
  const { url } = JSON.parse(await once(server.stdout, 'data'))
  for (const call of [
    'status',
    'rows?table=job-0',
    'rows?table=job-0&after=order-5',
    'rows?table=job-0&prefix=order-77777',
    'letters?job=job-0',
    'letters?job=job-0&skip=50000',
    'parked?job=job-0',
    'parked?job=job-0&skip=50000',
    'why?job=job-0&key=order-77777',
  ]) {
    const startedAt = performance.now()
    const { value, error } = await (await fetch(`${url}api/${call}`)).json()
    if (error) throw new Error(error)
    const size = value.total ?? value.counts?.all ?? (value.facts ?? value).length
    console.log(`${call}: ${Math.round(performance.now() - startedAt)} ms, ${size} in all`)
  }
} finally {
  server.kill()
  await once(server, 'exit')
  rmSync(cwd, { recursive: true })
}
