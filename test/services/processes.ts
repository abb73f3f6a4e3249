import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer, text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'

export const HOST = '127.0.0.1'
const START_LIMIT_MS = 120_000

export interface Server {
  pid: number
  /** Ends it at once, as `kill -9` does. */
  kill(): Promise<void>
}

export type Input = Buffer | string | Iterable<string>

/** Runs a program to its end and returns its standard output. Throws its output if it fails. */
export async function run(command: string, args: string[], options: { cwd?: string; input?: Input } = {}) {
  const child = spawn(command, args, { cwd: options.cwd })
  await once(child, 'spawn').catch(explainMissing(command))
  const cancel = killWithThisProcess(child.pid!)
  const [output, errors] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'exit').then(cancel),
    pipeline(Readable.from(options.input ?? []), child.stdin).catch((error: NodeJS.ErrnoException) => {
      // If it exits without reading its input, its exit code says why.
      if (error.code !== 'EPIPE' && error.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error
    }),
  ])
  if (child.exitCode !== 0)
    throw new Error(`${command} ${args.join(' ')} failed:\n${output.toString()}${errors}`)
  return output
}

/** Starts a Java server, and returns once its log matches `ready`. */
export async function startJava(args: string[], logFile: string, ready: RegExp): Promise<Server> {
  const log = openSync(logFile, 'w')
  const child = spawn('java', args, { stdio: ['ignore', log, log] })
  closeSync(log)
  await once(child, 'spawn').catch(explainMissing('java'))
  const exited = once(child, 'exit').then(killWithThisProcess(child.pid!))
  const kill = async () => {
    child.kill('SIGKILL')
    await exited
  }
  const deadline = Date.now() + START_LIMIT_MS
  while (!ready.test(readFileSync(logFile, 'utf8'))) {
    if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline) {
      await kill()
      throw new Error(`java ${args.join(' ')} did not start:\n${readFileSync(logFile, 'utf8').slice(-4000)}`)
    }
    await sleep(50)
  }
  return { pid: child.pid!, kill }
}

export async function temporaryFolder(name: string) {
  const path = await mkdtemp(join(tmpdir(), `weir-${name}-`))
  // The pause lets the folder's users be killed first.
  const cancel = afterThisProcess('sleep 1; rm -rf "$1"', path)
  return { path, remove: () => rm(path, { recursive: true, force: true }).then(cancel) }
}

/** Returns a function that cancels the killing. Call it when the process exits, as ids are reused. */
export function killWithThisProcess(pid: number): () => void {
  return afterThisProcess('kill -9 "$1"', String(pid))
}

/** A shell waits for its input to close, which happens however this process ends: `kill -9` too. */
function afterThisProcess(script: string, argument: string): () => void {
  const watcher = spawn('sh', ['-c', `read _; ${script}`, 'sh', argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  watcher.unref()
  return () => void watcher.kill()
}

const explainMissing = (command: string) => (error: NodeJS.ErrnoException) => {
  if (error.code !== 'ENOENT') throw error
  throw new Error(
    `${command} is not on the PATH. Running real Kafka needs a JDK (25 or later) and Maven 3.10.`,
  )
}
