import { setTimeout as sleep } from 'node:timers/promises'
import { StatusReader, type JobStatus } from '../admin/status/index.js'
import { messageOf, Outage, WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { formatTime } from '../base/time.js'
import { lagLimit, type LagLimit } from '../declarations/bounds.js'
import type { Job } from '../declarations/job.js'
import { checkName } from '../declarations/topic.js'
import { openEngine } from '../project/engines.js'
import { loadJobs, selectJobs } from '../project/jobs.js'
import { loadSettings } from '../project/settings.js'
import { refreshTypes } from '../project/types.js'
import { ignoreClosedOutput, print } from './output.js'
import { statusLines } from './status-text.js'
import type { JobOptions } from './with-job.js'

const WATCH_EVERY_MS = 2000
const NEEDS_ATTENTION = 2
const CLEAR_SCREEN = '\u001b[H\u001b[J'

export interface StatusOptions extends JobOptions {
  readonly watch?: boolean
  readonly check?: boolean
  readonly maxLag?: string
}

export async function status(name: string | undefined, options: StatusOptions): Promise<void> {
  const { region, json, watch, maxLag } = options
  const check = options.check || maxLag !== undefined
  if (watch && options.check)
    throw new WeirError('--watch never ends, so it has no exit code. Leave out --check.')
  if (region !== undefined) checkName('--region', region, 50)
  const lag =
    maxLag === undefined ? maxLag : lagLimit('--max-lag', /^\d+$/.test(maxLag) ? Number(maxLag) : maxLag)
  refreshTypes()
  const settings = await loadSettings()
  const { jobs, complete } = await findJobs(name, region)

  const engine = await openEngine(settings)
  const reader = new StatusReader(
    engine,
    jobs.map((job) => withLag(job, lag)),
    { jobs: name === undefined ? undefined : [name], region },
  )
  const lines = (statuses: readonly JobStatus[]): string[] =>
    json ? statuses.map((status) => JSON.stringify(status)) : statusLines(statuses, name !== undefined)
  try {
    if (watch)
      return await keepShowing(async () => lines(await reader.read()), json).catch(ignoreClosedOutput)
    const statuses = await reader.read()
    if (!complete || statuses.some(({ state }) => state === 'unknown')) process.exitCode = 1
    else if (check && statuses.some(({ problems }) => problems.length > 0)) process.exitCode = NEEDS_ATTENTION
    await print(lines(statuses)).catch(ignoreClosedOutput)
  } finally {
    await engine.close()
  }
}

/** A file with a mistake in it does not hide the other jobs, but the answer is then not `complete`. */
async function findJobs(name: string | undefined, region: string | undefined) {
  const faults: string[] = []
  const files = await loadJobs((error) => faults.push(messageOf(error)))
  const found = files.some(({ job }) => name === undefined || job.name === name)
  if (!found && faults.length > 0) {
    const what = name === undefined ? 'No job could be loaded' : `No file that loads declares "${name}"`
    throw new WeirError(`${what}.\n${faults.join('\n')}`)
  }
  for (const fault of faults) log.warn(fault)
  const chosen = selectJobs(files, name === undefined ? [] : [name])
  if (region !== undefined && name !== undefined && !chosen[0]!.job.perRegion)
    throw new WeirError(`${name} is not a perRegion job. Leave out --region.`)
  return { jobs: files.map(({ job }) => job), complete: name !== undefined || faults.length === 0 }
}

/** The same job with another lag alarm, which holds whether or not the job runs on request. */
function withLag(job: Job, lag: LagLimit | undefined): Job {
  return lag ? { ...job, alarms: { ...job.alarms, lag: { ...lag, always: true } } } : job
}

/** Until a signal ends it. An outage is shown, and waited out. */
async function keepShowing(look: () => Promise<string[]>, json = false): Promise<void> {
  const redraws = !json && process.stdout.isTTY
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(0))
  for (;;) {
    const pause = sleep(WATCH_EVERY_MS)
    const lines = await look().catch((error: unknown) => {
      if (!(error instanceof Outage)) throw error
      if (redraws) return [error.message]
      log.warn(error.message)
      return undefined
    })
    if (redraws) process.stdout.write(CLEAR_SCREEN)
    if (lines) await print(json ? lines : [formatTime(Date.now()), ...lines, ''])
    await pause
  }
}
