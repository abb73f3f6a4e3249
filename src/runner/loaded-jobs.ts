import { WeirError } from '../base/errors.js'
import type { Job } from '../declarations/job.js'
import { jobsToRun, loadJobs } from '../project/jobs.js'
import { errorIn } from '../project/modules.js'
import type { Settings } from '../project/settings.js'
import { inject } from '../runtime/inject.js'
import { topologyOf, type Topology } from '../runtime/topology.js'
import { groupOf } from './planner.js'

export interface LoadedJob {
  readonly job: Job
  readonly group: string
  readonly injected: Readonly<Record<string, unknown>>
  readonly topology: Topology
}

/** Loads and checks the jobs with these names, or all. One that writes a table comes before those that read it. */
export async function loadRunnableJobs(settings: Settings, names: readonly string[]): Promise<LoadedJob[]> {
  const waiting: LoadedJob[] = []
  const owners = new Map<string, string>()
  for (const { job, file } of jobsToRun(await loadJobs(), names)) {
    try {
      const group = groupOf(job, settings.region)
      const injected = await inject(job.inject, settings.container)
      const topology = await topologyOf(job, injected)
      for (const { name } of topology.tables) claim(owners, name, job)
      waiting.push({ job, group, injected, topology })
    } catch (error) {
      throw errorIn(file, error)
    }
  }

  const ordered: LoadedJob[] = []
  const needsAnother = ({ job }: LoadedJob): boolean =>
    Object.values(job.from).some(({ name }) =>
      waiting.some((other) => other.job !== job && other.job.name === owners.get(name)),
    )
  while (waiting.length > 0)
    ordered.push(
      ...waiting.splice(
        Math.max(
          0,
          waiting.findIndex((job) => !needsAnother(job)),
        ),
        1,
      ),
    )
  return ordered
}

function claim(owners: Map<string, string>, table: string, job: Job): void {
  if (job.perRegion) {
    throw new WeirError(
      `every region would write the table ${table}. Keep the table in a job that is not perRegion.`,
    )
  }
  const owner = owners.get(table)
  if (owner)
    throw new WeirError(`the table ${table} is written by job '${owner}' too. A table can have only one job.`)
  owners.set(table, job.name)
}
