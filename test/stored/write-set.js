// Writes a release's stored sets: node test/stored/write-set.js <name> [a built checkout] [project…]
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { copyProject, event, packFiles, plain, recordsIn, SETS, THEN } from './sets.js'

const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('')

const HISTORIES = {
  async operators({ weir, publish, stallUntil }) {
    publish('menus', [event('luigi', 'pizza', 1), event('luigi', 'pasta', 2)])
    publish('labels', [
      { key: 'label-kept', value: { seen: 'kept' } },
      { key: 'label-gone', value: { seen: 'gone' } },
    ])
    publish('labels', [{ key: 'label-gone', value: null }])
    publish('events', [
      event('order', 'one'),
      event('stale', 'five', 5),
      event('once', 'a'),
      event('by-1', 'coupon'),
    ])
    weir('run', '--until-idle')
    weir('snapshot', 'all', 'early')
    publish('events', [event('order', 'two', 2), event('timer', 'tea'), event('window', 'a')])
    weir('run', '--until-idle')
    weir('rewind', 'all', '--to', 'early', '--yes', '--no-resend')
    weir('run', '--until-idle')
    weir('snapshot', 'all', 'stored')
    publish('events', [
      event('order', 'four', 4),
      event('window', 'b', 1, THEN - 1),
      event('menu-waiting', 'mario'),
      event('label-gone', 'x'),
      ...['enrich', 'effect', 'retry'].flatMap((key) => [event(key, 'a'), event(key, 'b')]),
      ...['open', 'redriven', 'dropped'].map((fate) => event(`letter-${fate}`, 'a')),
    ])
    await stallUntil(() => weir('dlq', 'list', 'all', '--json').trim().split('\n').length === 3)
    weir('dlq', 'drop', 'all', '--key', 'letter-dropped')
    // This one stays on its way, in the shuffle topic.
    weir('dlq', 'redrive', 'all', '--key', 'letter-redriven')
    weir('pause', 'all')
  },
  async connectors({ weir, publish, stallUntil }) {
    publish('starts', [plain('order', 'cake')])
    publish('replies', [plain('order', 'charged')])
    await stallUntil(
      () => weir('dlq', 'list', 'bridge', '--json') && weir('read', 'commands').includes('cook'),
    )
  },
}

const [name, checkout = '.', ...projects] = process.argv.slice(2)
if (!name) throw new Error('Give the set a name, such as the version of its release.')
const root = resolve(checkout)

for (const project of projects.length > 0 ? projects : Object.keys(HISTORIES)) {
  const set = join(SETS, name, project)
  if (existsSync(set)) throw new Error(`${set} exists, and a set is never written again.`)
  const dir = mkdtempSync(join(tmpdir(), 'weir-set-'))
  copyProject(project, dir)
  writeFileSync(join(dir, 'package.json'), '{ "type": "module" }')
  mkdirSync(join(dir, 'node_modules'))
  symlinkSync(root, join(dir, 'node_modules/weir-streams'))
  symlinkSync(join(root, 'node_modules/rxjs'), join(dir, 'node_modules/rxjs'))
  // A clock in the past, and nothing of this machine.
  writeFileSync(
    join(dir, 'disguise.cjs'),
    `const { now } = Date
    Date.now = () => now() - ${Date.now() - THEN}
    require('node:os').hostname = () => 'host'
    require('node:module').syncBuiltinESMExports()
    Error.stackTraceLimit = 0`,
  )
  const env = {
    PATH: process.env.PATH,
    NODE_OPTIONS: `--require ${join(dir, 'disguise.cjs')}`,
    WRITING: 'yes',
  }
  const bin = join(root, 'bin/weir.js')
  const run = (args, input) =>
    execFileSync(process.execPath, [bin, ...args], { cwd: dir, env, input, encoding: 'utf8' })

  async function stallUntil(reached) {
    const options = { cwd: dir, env: { ...env, STALL: 'yes' }, stdio: 'inherit' }
    const runner = spawn(process.execPath, [bin, 'run'], options)
    const ended = once(runner, 'exit')
    try {
      do await sleep(5000)
      while (runner.exitCode === null && !reached())
    } finally {
      runner.kill()
      setTimeout(() => runner.kill('SIGKILL'), 30_000).unref()
    }
    if ((await ended)[0] !== 0) throw new Error('The runner failed.')
  }

  await HISTORIES[project]({
    weir: (...args) => run(args),
    publish: (topic, values) => run(['publish', topic], jsonLines(values)),
    stallUntil,
  })
  packFiles(join(dir, '.weir'), set)
  writeFileSync(
    join(set, 'records.jsonl'),
    jsonLines(await recordsIn(join(dir, '.weir'), join(root, 'build'))),
  )
  rmSync(dir, { recursive: true })
}
