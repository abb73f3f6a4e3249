// Installs Weir as a user would, in temporary folders, and runs a job from each installation.
// It needs git and the npm registry. Run it with `npm run test:install`.
import assert from 'node:assert/strict'
import { exec } from 'node:child_process'
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { promisify } from 'node:util'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const BALANCES = { ada: { cents: 700, overdrawn: false }, bo: { cents: 150, overdrawn: true } }

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'weir-install-')))
const clone = join(scratch, 'weir')
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
const manifest = manifestIn(ROOT)
const entries = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => manifest.name + path.slice(1))
// Without what points at services, or at the checkout that npm and jiti run this from.
const ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(WEIR_|NODE_(ENV|PATH)$|npm_config_local_prefix)/.test(name),
    ),
  ),
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
}

async function sh(cwd, command, env = {}) {
  mkdirSync(cwd, { recursive: true })
  try {
    return (await promisify(exec)(command, { cwd, env: { ...ENV, ...env }, timeout: 900_000 })).stdout.trim()
  } catch (error) {
    throw new Error(`In ${cwd}: ${error.message}${error.stdout}`, { cause: error })
  }
}

function passed(what) {
  console.log(`ok ${String(Math.round(process.uptime())).padStart(4)} s  ${what}`)
}

/** A repository with the work tree as it is, so that a change can be checked before it is committed. */
async function makeClone() {
  for (const file of (await sh(ROOT, 'git ls-files --cached --others --exclude-standard')).split('\n'))
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file))
  await sh(
    clone,
    'git init -q && git add -A && git -c user.name=CI -c user.email=ci@localhost commit -qm Weir',
  )
}

/** Runs the example on fresh data, and compares its table. */
async function runsJob(project, env, weir = 'node_modules/.bin/weir') {
  env = { ...env, WEIR_DATA: mkdtempSync(join(scratch, 'data-')) }
  await sh(project, `${weir} publish transfers transfers.jsonl && ${weir} run --until-idle`, env)
  const rows = (await sh(project, `${weir} read balances --json`, env))
    .split('\n')
    .map((line) => JSON.parse(line))
  assert.deepEqual(Object.fromEntries(rows.map(({ key, value }) => [key, value])), BALANCES)
}

async function checkProject(name, type, source) {
  const project = join(scratch, name)
  await sh(project, `npm init -y && npm pkg set type=${type} && npm install ${source}`)
  const dependency = manifestIn(project).dependencies[manifest.name]
  await sh(project, 'node_modules/.bin/weir init')
  assert.equal(manifestIn(project).dependencies[manifest.name], dependency)
  for (const peer of Object.keys(manifest.peerDependencies))
    assert(!existsSync(join(project, 'node_modules', peer)), `${peer} was installed`)

  // The project's RxJS joins in, and a compiled class must be the same one in the job and in the config.
  const write = (file, text) => writeFileSync(join(project, file), text)
  write('jobs/_rate.ts', 'export class Rate { least = 0 }\n')
  write(
    'weir.config.ts',
    `import { defineConfig, type Config } from 'weir-streams'
     import { Rate } from './jobs/_rate.js'
     const getAsync = async (id: unknown) => { if (id !== Rate) throw new Error('another class'); return new Rate() }
     export default defineConfig({ container: { getAsync, isBound: () => true } as unknown as Config['container'] })`,
  )
  write(
    'jobs/stock.ts',
    `import { filter, merge } from 'rxjs'
     import { dedupe, job } from 'weir-streams'
     import { transfers } from '../schemas/topics.js'
     import { Rate } from './_rate.js'
     export default job({ name: 'stock', from: { transfers }, inject: { rate: Rate }, run: ({ transfers }, { rate }) =>
       merge(transfers).pipe(filter(({ value }) => value.cents > rate.least), dedupe({ within: '1h', by: (m) => m.key })) })`,
  )
  write(
    'test/entries.ts',
    entries
      .map((entry, at) => `import * as e${at} from '${entry}'\nconsole.log(Object.keys(e${at}).length)\n`)
      .join('') +
      '// @ts-expect-error the types are not `any`\nexport const wrong = () => e0.job({ name: 1 })\n',
  )
  await sh(project, 'node_modules/.bin/tsc && npm test')
  passed(`${name}, ${type}: installs, compiles and passes its test`)

  const counts = (await sh(project, 'node dist/test/entries.js')).split('\n')
  assert.equal(counts.filter((count) => count > 0).length, entries.length)
  await runsJob(project, {})
  passed(`${name}, ${type}: loads every entry, and runs TypeScript`)
  await sh(project, 'rm -r jobs schemas weir.config.ts')
  await runsJob(project, { WEIR_COMPILED: 'dist' })
  passed(`${name}, ${type}: runs compiled output`)

  const next = join(scratch, `${name}-next`)
  await sh(next, `../${name}/node_modules/.bin/weir init --no-install`)
  assert.equal(manifestIn(next).dependencies[manifest.name].replace(/#.*/, ''), dependency)
  passed(`${name}: a new project depends on ${dependency}`)
}

/** With a linked package, the project and Weir each have their own RxJS. */
async function checkTwoCopies() {
  const project = join(scratch, 'path-next')
  await sh(project, 'npm install')
  await runsJob(project, {}, '../tarball/node_modules/.bin/weir')
  const job = join(project, 'jobs/balances.ts')
  const text = readFileSync(job, 'utf8').replace('transfers.pipe(', 'transfers.pipe(distinct(),')
  writeFileSync(job, `import { distinct } from 'rxjs'\n${text}`)
  await assert.rejects(sh(project, 'node_modules/.bin/weir run --until-idle'), /balances\.ts.*distinct\(\)/)
  passed("another installation's command runs the project, and its own RxJS is checked")
}

try {
  await makeClone()
  const packed = sh(clone, 'npm ci && npm pack --pack-destination ..')
  const tarball = `../${manifest.name}-${manifest.version}.tgz`
  const outcomes = await Promise.allSettled([
    packed.then(() => checkProject('tarball', 'module', tarball)),
    packed.then(() => checkProject('path', 'commonjs', '../weir rxjs')),
    checkProject('git', 'commonjs', `git+${pathToFileURL(clone)}`),
  ])
  const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : []))
  for (const failure of new Set(failures)) console.error(failure)
  assert.equal(failures.length, 0, 'An installation failed.')
  await checkTwoCopies()
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
