import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { temporaryFolder } from '../../test/services/processes.js'
import { javaArguments } from '../java.js'
import { launch, sampleUsage } from '../measure.js'
import type { Side } from '../sides.js'
import type { Entry, Track } from './track.js'

export const RATE = 5000
const STOP_LIMIT_MS = 60_000

/** An event, and one job's committed answer to it. Times are milliseconds since 1970. */
export interface Delivery {
  due: number
  arrived: number
}

export interface Live {
  /** Launches the side on the local state that it last had, which at first is none. Returns when that was. */
  start(): Promise<number>
  stop(signal: 'SIGTERM' | 'SIGKILL'): Promise<void>
  /** Sends at the steady rate, and resolves once every answer has come and is right. They are in sending order. */
  send(seconds: number): Promise<Delivery[]>
  /** The cores that the side uses over the next seconds. */
  cores(seconds: number): Promise<number>
}

/** Runs a side against java/Load.java. Each of the `keys` has been `counted` this often before. */
export async function withLive<T>(
  { env }: Track,
  entry: Entry,
  side: Side,
  { keys, counted }: { keys: number; counted: number },
  use: (live: Live) => Promise<T>,
): Promise<T> {
  const settings = {
    brokers: env.WEIR_BROKERS,
    input: entry.live,
    outputs: entry.outputs.join(),
    'schema.item': entry.itemSchemaId,
    rate: RATE,
    keys,
    counted,
  }
  const args = Object.entries(settings).map(([name, value]) => `bench.${name}=${value}`)
  const data = await temporaryFolder('bench')
  const load = launch('java', await javaArguments('Load', args, ['-XX:+UseSerialGC', '-Xmn256m']))
  const lines = createInterface(load.child.stdout)[Symbol.asyncIterator]()
  load.child.stdin.on('error', () => {})
  let runner: (ReturnType<typeof launch> & { usage: ReturnType<typeof sampleUsage> }) | undefined
  let crash: string | undefined

  async function answer(): Promise<{ due: number[]; arrived: number[][] }> {
    const line = await lines.next()
    if (line.done) throw new Error(`The run is void: ${crash ?? (await load.log)}`)
    return JSON.parse(line.value) as { due: number[]; arrived: number[][] }
  }

  const live: Live = {
    async start() {
      const command = await side.command(data.path)
      const launchedAt = Date.now()
      const started = launch(command.program, command.args, { ...env, ...command.env }, command.cwd)
      runner = { ...started, usage: sampleUsage(started.child) }
      started.child.stdout.resume()
      void started.exited.then(async () => {
        if (runner?.child !== started.child) return
        crash = `${side.group} ended by itself:\n${(await started.log).slice(-4000)}`
        await load.kill()
      })
      return launchedAt
    },
    async stop(signal) {
      const stopping = runner
      runner = undefined
      if (!stopping) return
      const limit = setTimeout(() => void stopping.kill(), STOP_LIMIT_MS)
      stopping.child.kill(signal)
      await stopping.exited
      clearTimeout(limit)
    },
    async send(seconds) {
      load.child.stdin.write(`${Math.ceil(seconds * RATE)}\n`)
      const { due, arrived } = await answer()
      return due.flatMap((micros, at) =>
        arrived.map((times) => ({ due: micros / 1000, arrived: times[at]! / 1000 })),
      )
    },
    async cores(seconds) {
      const { usage } = runner!
      const [before, startedAt] = [usage().cpuSeconds, performance.now()]
      await sleep(seconds * 1000)
      return ((usage().cpuSeconds - before) * 1000) / (performance.now() - startedAt)
    },
  }

  try {
    await answer()
    return await use(live)
  } finally {
    await Promise.all([load.kill(), live.stop('SIGTERM')])
    await data.remove()
  }
}
