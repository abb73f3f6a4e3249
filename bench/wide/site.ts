import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import type { Services } from '../../test/services/index.js'
import { temporaryFolder } from '../../test/services/processes.js'
import { Cluster } from '../cluster.js'
import { launch } from '../measure.js'
import { weirArguments } from '../sides.js'
import { namesUnder } from './declarations.js'

export const PROJECT = fileURLToPath(new URL('.', import.meta.url))

/** With no `kafka`, it is the embedded engine. */
export interface Engine {
  label: string
  kafka?: Services['env']
}

/** The project, with names and a data folder that nothing else has. */
export interface Site {
  names: ReturnType<typeof namesUnder>
  env: Record<string, string>
  folder: string
  /** Runs a command with `--json`, and throws unless it succeeds. */
  weir<Line>(args: string[], env?: Record<string, string>): Promise<{ ms: number; lines: Line[] }>
}

export async function atSite<T>(
  { kafka }: Engine,
  more: Record<string, string>,
  use: (site: Site) => Promise<T>,
) {
  const prefix = `weir-bench-${randomBytes(4).toString('hex')}.`
  const folder = await temporaryFolder('bench')
  const env = {
    WEIR_BROKERS: '',
    WEIR_REGISTRY: '',
    ...kafka,
    WEIR_DATA: join(folder.path, 'data'),
    BENCH_PREFIX: prefix,
    ...more,
  }
  async function weir<Line>(args: string[], changes = {}) {
    const { ms, output } = await timeNode(weirArguments([...args, '--json']), { ...env, ...changes })
    return {
      ms,
      lines: output
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line) as Line),
    }
  }
  try {
    return await use({ names: namesUnder(prefix), env, folder: folder.path, weir })
  } finally {
    await folder.remove()
    if (kafka) await new Cluster(kafka.WEIR_BROKERS).clear(prefix)
  }
}

/** From launch to exit. */
export async function timeNode(args: string[], env: Record<string, string> = {}) {
  const launchedAt = performance.now()
  const { child, exited, log } = launch(process.execPath, args, env, PROJECT)
  const [output, endedAt] = await Promise.all([text(child.stdout), exited.then(() => performance.now())])
  if (child.exitCode !== 0) throw new Error(`node ${args.join(' ')} failed:\n${(await log).slice(-4000)}`)
  return { ms: endedAt - launchedAt, output }
}

export function expectCount(what: string, found: unknown, expected: number): void {
  if (found !== expected) throw new Error(`The run is void: ${what} gave ${String(found)}, not ${expected}.`)
}
