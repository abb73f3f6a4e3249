import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import type { Figures } from '../../src/runtime/tally.js'
import { launch, sampleUsage } from '../measure.js'
import { weirArguments } from '../sides.js'
import { PREFIX } from './declarations.js'

const OPERATORS = fileURLToPath(new URL('.', import.meta.url))
const LIMIT_MS = 300_000

export interface JobRun {
  /** From the launch of the process to its exit. */
  seconds: number
  /** The same from when it is given its partitions. */
  workingSeconds: number
  cpuSeconds: number
  peakMegabytes: number
  figures: Figures
}

/** Runs one of the jobs in jobs/ here. */
export function runJob(name: string, env: Record<string, string>, profile?: string): Promise<JobRun> {
  return runJobIn(OPERATORS, PREFIX + name, env, profile && `${profile}/${name}`)
}

/** Times `weir run --until-idle`. Committed offsets would not do, as messages are queued and forwarded past them. */
export async function runJobIn(
  project: string,
  name: string,
  env: Record<string, string>,
  profile?: string,
): Promise<JobRun> {
  const args = weirArguments(['run', name, '--until-idle', '--json'], profile)
  const launchedAt = performance.now()
  let assignedAt = NaN
  const { child, exited, kill, log } = launch(process.execPath, args, env, project)
  child.stderr.on('data', (chunk) => {
    if (Number.isNaN(assignedAt) && /running \d+ of/.test(String(chunk))) assignedAt = performance.now()
  })
  const usage = sampleUsage(child)
  const limit = setTimeout(() => void kill(), LIMIT_MS)
  const [report] = await Promise.all([text(child.stdout), exited])
  const endedAt = performance.now()
  clearTimeout(limit)
  if (child.exitCode !== 0)
    throw new Error(`${name} ended with ${child.exitCode ?? child.signalCode}:\n${(await log).slice(-4000)}`)
  return {
    seconds: (endedAt - launchedAt) / 1000,
    workingSeconds: (endedAt - assignedAt) / 1000,
    ...usage(),
    figures: JSON.parse(report) as Figures,
  }
}
