import { fork } from 'node:child_process'
import { once } from 'node:events'
import { relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../../base/errors.js'
import { log, warnRarely } from '../../base/log.js'
import { CODE_FOLDER } from '../../base/package-files.js'
import { interruptible } from '../interruption.js'
import { Sources } from './sources.js'

const POLL_MS = 250
/** As long as Kubernetes gives a process. A runner that is killed loses nothing but time. */
const STOP_MS = 30_000

/** Runs `weir` with these arguments, and again whenever the project's code changes, until it is interrupted. */
export async function watch(args: readonly string[]): Promise<void> {
  const sources = new Sources()
  sources.changes(false)
  let runner = startRunner(args)
  process.on('exit', () => runner.kill())
  await interruptible(
    async (signal) => {
      for (;;) {
        const changed = await nextChange(sources, () => runner.ended(), signal)
        if (changed !== undefined) log.info(`${relative('.', changed)} changed: reloading`)
        const clean = await runner.stop()
        if (signal.aborted) return void (process.exitCode = clean ? 0 : 1)
        runner = startRunner(args)
      }
    },
    () => 'The runner will do again what it had not committed.',
  )
}

/** Waits for saving to end, too, so that a change to several files reloads once. */
async function nextChange(
  sources: Sources,
  retry: () => boolean,
  signal: AbortSignal,
): Promise<string | undefined> {
  let first: string | undefined
  for (;;) {
    await sleep(POLL_MS, undefined, { signal }).catch(() => {})
    if (signal.aborted) return undefined
    try {
      const [changed] = sources.changes(retry())
      if (first !== undefined && changed === undefined) return first
      first ??= changed
    } catch (error) {
      // A build or a checkout may take a folder away for a moment.
      warnRarely(`Cannot look for changes: ${messageOf(error)}`)
    }
  }
}

function startRunner(args: readonly string[]) {
  const child = fork(new URL('cli/watch/child.js', CODE_FOLDER), args)
  let stopping = false
  const exited = once(child, 'exit').then(([code]) => {
    if (!stopping) log.info(`the runner has ${code === 0 ? 'finished' : 'failed'}: waiting for a change`)
    return code === 0
  })
  const kill = (): void => void child.kill('SIGKILL')
  return {
    kill,
    ended: () => child.exitCode !== null || child.signalCode !== null,
    /** Lets it commit. Resolves with whether it ended well. */
    async stop(): Promise<boolean> {
      stopping = true
      if (child.connected) child.disconnect()
      const timer = setTimeout(() => {
        log.warn(`The runner has not stopped after ${STOP_MS / 1000} s, and is killed.`)
        kill()
      }, STOP_MS)
      return exited.finally(() => clearTimeout(timer))
    },
  }
}
