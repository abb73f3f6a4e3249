// Times the orchestrated example through `weir run`, on replies that are already in their topics.
// It runs on the services in WEIR_BROKERS and WEIR_REGISTRY, or else on the embedded engine.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Cluster } from './cluster.js'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const SAGAS = Number(process.argv[2] ?? 200_000)
const prefix = `bench-saga-${Date.now()}-`
const cwd = mkdtempSync(join(tmpdir(), 'weir-bench-'))

function copyExample(): void {
  for (const folder of ['jobs', 'node_modules']) mkdirSync(join(cwd, folder))
  symlinkSync(ROOT, join(cwd, 'node_modules/weir-streams'))
  symlinkSync(join(ROOT, 'node_modules/rxjs'), join(cwd, 'node_modules/rxjs'))
  cpSync(join(ROOT, 'schemas'), join(cwd, 'schemas'), { recursive: true })
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }')
  for (const path of ['schemas/checkout.ts', 'jobs/checkout-saga.ts']) {
    const source = readFileSync(join(ROOT, path), 'utf8')
    writeFileSync(join(cwd, path), source.replace(/(?<=(?:topic\(|[tT]able\(|name: )')/g, prefix))
  }
}

function weir(command: string, name: string, flags: string[], input = ''): string {
  const args = [join(ROOT, 'bin/weir.js'), command, prefix + name, ...flags]
  return execFileSync(process.execPath, args, {
    cwd,
    input,
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: Infinity,
  })
}

function publish(topic: string, valuesOf: (rejected: boolean) => object[]): void {
  const lines = Array.from({ length: SAGAS }, (_, n) =>
    valuesOf(n % 10 === 0).map((value, at) =>
      JSON.stringify({ event_id: `${topic}-${n}-${at}`, key: `order-${n}`, ...value }),
    ),
  )
  weir('publish', topic, ['--create-topics'], lines.flat().join('\n'))
}

function secondsToIdle(): number {
  const startedAt = performance.now()
  weir('run', 'checkout-saga', ['--until-idle', '--create-topics'])
  return (performance.now() - startedAt) / 1000
}

try {
  copyExample()
  const startUp = secondsToIdle()
  const cents = 1250
  publish('checkouts', () => [{ cents }])
  publish('payment-replies', () => [{ type: 'charged', cents }])
  publish('kitchen-replies', (rejected) => [{ type: rejected ? 'rejected' : 'accepted' }])
  publish('payment-replies', (rejected) => (rejected ? [{ type: 'refunded', cents }] : []))
  const seconds = secondsToIdle()

  const rows = weir('read', 'checkout-sagas', ['--json'])
  const count = (status: string): number => rows.split(`"status":"${status}"`).length - 1
  const [completed, compensated] = [count('completed'), count('compensated')]
  if (compensated !== Math.ceil(SAGAS / 10) || completed + compensated !== SAGAS)
    throw new Error(`Of ${SAGAS} sagas, ${completed} completed and ${compensated} were compensated.`)
  console.log(
    `${SAGAS} sagas, a tenth compensated, in ${seconds.toFixed(1)} s: ${Math.round(SAGAS / seconds)} a second. ` +
      `That includes starting and stopping, which take ${startUp.toFixed(1)} s with no input.`,
  )
} finally {
  rmSync(cwd, { recursive: true, force: true })
  if (process.env.WEIR_BROKERS) {
    const cluster = new Cluster(process.env.WEIR_BROKERS)
    const own = (names: string[]): string[] => names.filter((name) => name.includes(prefix))
    await cluster.delete({ topics: own(await cluster.topics()), groups: own(await cluster.groups()) })
  }
}
