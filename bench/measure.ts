import { spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import type { Services } from '../test/services/index.js'
import { SMALL_JVM } from '../test/services/kafka.js'
import { killWithThisProcess, temporaryFolder } from '../test/services/processes.js'
import { javaArguments } from './java.js'
import type { Side } from './sides.js'

const root = fileURLToPath(new URL('..', import.meta.url))
const STALL_LIMIT_MS = 120_000
/** Lets the watcher warm up before a run, and report the last commit after it. */
const SETTLE_MS = 1000

export interface Measurement {
  /** Events a second, from the launch of the process to its last commit. */
  rate: number
  /** The same from its first commit to its last. NaN if it committed once. */
  steadyRate: number
  firstCommitSeconds: number
  /** NaN where there is no /proc, as is the peak memory. */
  cpuMicrosPerEvent: number
  peakMegabytes: number
  /** The peak without mapped files, whose pages the system can take back. */
  privateMegabytes: number
}

/** Runs a side over the input, and times it from outside, by its group's committed offsets. */
export async function measure(
  side: Side,
  env: Services['env'],
  ends: Map<string, number>,
): Promise<Measurement> {
  const events = [...ends.values()].reduce((sum, end) => sum + end)
  const data = await temporaryFolder('bench')
  const command = await side.command(data.path)
  const watcher = launch(
    'java',
    await javaArguments('Client', [env.WEIR_BROKERS, 'watch', side.group], SMALL_JVM),
  )
  let runner: ReturnType<typeof launch> | undefined
  try {
    const reports = createInterface(watcher.child.stdout)
    const watcherFailed = watcher.exited.then(
      async () => new Error(`The watcher ended:\n${await watcher.log}`),
    )
    const started = await Promise.race([once(reports, 'line'), watcherFailed])
    if (started instanceof Error) throw started
    await sleep(SETTLE_MS)

    const launchedAt = performance.now()
    const { child, exited, log } = (runner = launch(
      command.program,
      command.args,
      { ...env, ...command.env },
      command.cwd,
    ))
    child.stdout.resume()
    const usage = sampleUsage(child)
    const stalled = setTimeout(() => child.kill('SIGKILL'), STALL_LIMIT_MS)
    const commits: ({ seconds: number; events: number } & ReturnType<typeof usage>)[] = []
    reports.on('line', (line) => {
      const offsets = JSON.parse(line) as Record<string, number>
      const done = [...ends.keys()].reduce((sum, topic) => sum + (offsets[topic] ?? 0), 0)
      if (done === 0) return
      commits.push({ seconds: (performance.now() - launchedAt) / 1000, events: done, ...usage() })
      stalled.refresh()
      if (done === events && !side.exits) child.kill()
    })
    const failure = await Promise.race([exited.then(() => sleep(SETTLE_MS)), watcherFailed])
    clearTimeout(stalled)
    if (failure) throw failure

    const [first, last] = [commits[0], commits.at(-1)]
    if (!first || last?.events !== events || (side.exits && child.exitCode !== 0)) {
      const end = child.signalCode === 'SIGKILL' ? 'stalled or was killed' : `exited with ${child.exitCode}`
      throw new Error(
        `${side.group} ${end} after committing ${last?.events ?? 0} of ${events} events:\n${(await log).slice(-4000)}`,
      )
    }
    return {
      rate: events / last.seconds,
      steadyRate: (events - first.events) / (last.seconds - first.seconds),
      firstCommitSeconds: first.seconds,
      cpuMicrosPerEvent: (last.cpuSeconds * 1e6) / events,
      peakMegabytes: last.peakMegabytes,
      privateMegabytes: last.privateMegabytes,
    }
  } finally {
    await Promise.all([watcher.kill(), runner?.kill()])
    await data.remove()
  }
}

export function launch(program: string, args: string[], env: Record<string, string> = {}, cwd = root) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } })
  const exited = once(child, 'exit').then(killWithThisProcess(child.pid!))
  const kill = () => (child.kill('SIGKILL'), exited)
  return { child, exited, kill, log: text(child.stderr) }
}

/** Returns a reader of the process's usage so far. It may exit right after a commit, so a recent sample is kept. */
export function sampleUsage(child: ChildProcess) {
  let usage = { cpuSeconds: NaN, peakMegabytes: NaN, privateMegabytes: NaN }
  const sample = () => {
    try {
      const [user, system] = readFileSync(`/proc/${child.pid}/stat`, 'utf8')
        .split(') ')[1]!
        .split(' ')
        .slice(11)
      const status = readFileSync(`/proc/${child.pid}/status`, 'utf8')
      const [, peak, anonymous] = /VmHWM:\s*(\d+) kB.*RssAnon:\s*(\d+) kB/s.exec(status) ?? []
      if (!peak) return usage
      usage = {
        // Linux reports CPU time in hundredths of a second.
        cpuSeconds: (Number(user) + Number(system)) / 100,
        peakMegabytes: Number(peak) / 1024,
        privateMegabytes: Math.max(usage.privateMegabytes || 0, Number(anonymous) / 1024),
      }
    } catch {
      // It has exited, or this is not Linux.
    }
    return usage
  }
  const timer = setInterval(sample, 50)
  child.once('exit', () => clearInterval(timer))
  return sample
}
