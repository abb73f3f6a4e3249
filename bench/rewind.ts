// Times `weir rewind` against the size of the state and the number of changed keys.
// It runs on the services in WEIR_BROKERS and WEIR_REGISTRY, or else on the embedded engine.
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { RewindPlan } from '../src/admin/rewind.js'
import { Cluster } from './cluster.js'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const RUNS = 3
/** With nothing changed, the time is that of starting up and taking over the group. */
const CASES = [
  { keys: 100_000, changes: [0, 10_000] },
  { keys: 1_000_000, changes: [0, 10_000, 100_000] },
]

function makeProject(name: string): string {
  const dir = mkdtempSync(join(tmpdir(), 'weir-bench-'))
  for (const folder of ['jobs', 'node_modules']) mkdirSync(join(dir, folder))
  symlinkSync(ROOT, join(dir, 'node_modules/weir-streams'))
  writeFileSync(join(dir, 'package.json'), '{ "type": "module" }')
  writeFileSync(
    join(dir, 'jobs/count.ts'),
    `import { avro, foldInto, job, table, topic } from 'weir-streams'
    const one = (name, type) => avro({ type: 'record', name, fields: [{ name, type }] })
    export const events = topic('${name}-events', one('key', 'string'))
    export const counts = table('${name}-counts', one('count', 'long'))
    const count = (row) => ({ count: (row?.count ?? 0) + 1 })
    export default job({ name: '${name}', from: { events }, run: ({ events }) => events.pipe(foldInto(counts, count)) })`,
  )
  return dir
}

function measure(name: string, cwd: string, { keys, changes }: (typeof CASES)[number]): void {
  const weir = (args: string[], input = ''): string =>
    execFileSync(process.execPath, [join(ROOT, 'bin/weir.js'), ...args, '--json'], {
      cwd,
      input,
      encoding: 'utf8',
      stdio: 'pipe',
    })
  const publish = (count: number): void => {
    const lines = Array.from({ length: count }, (_, at) => `{"key":"key-${at * (keys / count)}"}\n`)
    if (count > 0) weir(['publish', `${name}-events`, '--create-topics'], lines.join(''))
  }
  const catchUp = (): string => weir(['run', '--until-idle'])

  publish(keys)
  for (const changed of changes) {
    catchUp()
    publish(changed)
    const times = Array.from({ length: RUNS }, (_, run) => {
      const snapshot = `before-${changed}-${run}`
      weir(['snapshot', name, snapshot])
      if (changed > 0) catchUp()
      const startedAt = performance.now()
      const [plan = ''] = weir(['rewind', name, '--to', snapshot, '--yes']).split('\n')
      const ms = Math.round(performance.now() - startedAt)
      const restored = (JSON.parse(plan) as RewindPlan).changes[`${name}-counts`]?.restored ?? 0
      if (restored !== changed) throw new Error(`The rewind put back ${restored} rows, and not ${changed}.`)
      return ms
    }).sort((a, b) => a - b)
    const [size, count] = [keys, changed].map((number) => number.toLocaleString('en').padStart(9))
    console.log(`${size} keys, ${count} changed: median ${times[RUNS >> 1]} ms (${times.join(', ')})`)
  }
}

for (const benchCase of CASES) {
  const name = `bench-rewind-${Date.now()}`
  const dir = makeProject(name)
  try {
    measure(name, dir, benchCase)
  } finally {
    rmSync(dir, { recursive: true, force: true })
    if (process.env.WEIR_BROKERS) {
      const cluster = new Cluster(process.env.WEIR_BROKERS)
      const topics = (await cluster.topics()).filter((topic) => topic.includes(name))
      await cluster.delete({ topics, groups: (await cluster.groups()).filter((group) => group === name) })
    }
  }
}
