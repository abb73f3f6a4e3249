import { spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

const uniquePrefix = () => `t${randomBytes(4).toString('hex')}-`

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('')

/**
 * A project in a temporary folder, with the example's schemas and its order-status job, removed when the test
 * ends. On Kafka every topic and job name gets a unique prefix: `name('orders')` gives it, and `@@` in `files`
 * stands for it. Call it inside a test.
 */
export function makeProject({
  kafka = false,
  files = {},
  env = {},
  prefix = kafka ? uniquePrefix() : '',
} = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'weir-test-'))
  const running = new Set()
  onTestFinished(async () => {
    await Promise.all([...running].map((command) => command.stop('SIGKILL')))
    rmSync(dir, { recursive: true, force: true })
  })

  const write = (path, text) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), typeof text === 'string' ? text.replaceAll('@@', prefix) : text)
  }
  const renamed = (path) =>
    readFileSync(join(ROOT, path), 'utf8').replace(/(topic\(|table\(|name: |topic === )'/g, "$1'@@")

  cpSync(join(ROOT, 'schemas'), join(dir, 'schemas'), { recursive: true })
  write('package.json', '{ "type": "module" }')
  for (const path of ['schemas/topics.ts', 'jobs/order-status.ts']) write(path, renamed(path))
  for (const [path, text] of Object.entries(files)) write(path, text)
  mkdirSync(join(dir, 'node_modules'))
  symlinkSync(ROOT, join(dir, 'node_modules/weir-streams'))
  for (const name of ['rxjs', 'inversify']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name))
  }

  const services = kafka ? {} : { WEIR_BROKERS: '', WEIR_REGISTRY: '' }

  /** Starts the command. `done` resolves with `{ code, stdout, stderr, lines }` when it ends. */
  function start(args, options = {}) {
    const child = spawn(process.execPath, [join(ROOT, 'bin/weir.js'), ...args], {
      cwd: dir,
      env: {
        ...process.env,
        WEIR_DATA: '',
        WEIR_REGION: '',
        WEIR_LOG: 'text',
        ...services,
        ...env,
        ...options.env,
      },
    })
    const output = { stdout: '', stderr: '' }
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text))
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text))
    child.stdin.on('error', () => {}).end(options.input ?? '')
    const done = new Promise((resolve) => child.on('close', resolve)).then((code) => {
      running.delete(command)
      return {
        code,
        ...output,
        get lines() {
          return output.stdout
            .split('\n')
            .filter(Boolean)
            .map((line) => JSON.parse(line))
        },
      }
    })
    const command = { child, output, done, stop: (signal = 'SIGTERM') => (child.kill(signal), done) }
    running.add(command)
    return command
  }

  /** Runs the command to its end, whatever its exit code. */
  const weir = (args, options) => start(args, options).done

  /** Runs the command, and throws unless it succeeds. */
  async function ok(args, options) {
    const result = await weir(args, options)
    if (result.code !== 0)
      throw new Error(`weir ${args.join(' ')} exited with ${result.code}:\n${result.stderr}`)
    return result
  }

  return {
    dir,
    kafka,
    name: (plain) => prefix + plain,
    write,
    start,
    weir,
    ok,
    publish: (topic, values) =>
      ok(['publish', prefix + topic, '--create-topics'], { input: jsonLines(values) }),
    /** A table's rows, by key. */
    async rows(table) {
      const { lines } = await ok(['read', prefix + table, '--json'])
      return Object.fromEntries(lines.map(({ key, value }) => [key, value]))
    },
  }
}
