import { parse, relative, resolve } from 'node:path'
import { messageOf } from '../base/errors.js'
import type { Job, JobOutline } from '../declarations/job.js'
import { groupOf } from '../declarations/job-topics.js'
import { jobsToRun, loadJobs, type JobFile } from '../project/jobs.js'
import { errorIn, modulesIn } from '../project/modules.js'
import type { Settings } from '../project/settings.js'
import { inject } from '../runtime/inject.js'
import { topologyOf, type Topology } from '../runtime/topology.js'

export interface LoadedJob extends JobFile {
  readonly group: string
  readonly injected: Readonly<Record<string, unknown>>
  readonly topology: Topology
}

/** What the main thread knows of a job, whose code it never loads. */
export interface JobSummary extends JobOutline, Pick<Job, 'timeoutMs' | 'standby' | 'limits'> {
  readonly group: string
  readonly path: string
}

export interface Selection {
  /** With none, all that do not run on request. */
  readonly names: readonly string[]
  /** Default: every file in `jobs/`. */
  readonly paths?: readonly string[]
  /** Files that are not to be loaded, and why. */
  readonly fatalFiles?: ReadonlyMap<string, string>
}

/** Why a job cannot start. One whose file does not load goes by the name of that. */
export interface Fault {
  readonly name: string
  readonly reason: string
}

export interface Discovery<Found = JobSummary> {
  readonly jobs: readonly Found[]
  readonly faults: readonly Fault[]
}

export function summaryOf({ job, group, file }: LoadedJob): JobSummary {
  const { name, perRegion, onRequest, start, alarms, timeoutMs, standby, limits } = job
  const from = Object.fromEntries(
    Object.entries(job.from).map(([alias, { name, kind }]) => [alias, { name, kind }]),
  )
  return {
    name,
    from,
    perRegion,
    onRequest,
    start,
    alarms,
    timeoutMs,
    standby,
    limits,
    group,
    path: resolve(file),
  }
}

/** Loads and checks jobs. One that writes a table comes before those that read it. */
export async function loadRunnableJobs(
  settings: Settings,
  selection: Selection,
): Promise<Discovery<LoadedJob>> {
  const { jobs: files, faults: broken } = await chooseJobs(selection)
  const faults = [...broken]
  const loaded: LoadedJob[] = []
  for (const { job, file } of files) {
    try {
      const group = groupOf(job, settings.region)
      const injected = await inject(job.inject, settings.container)
      loaded.push({ job, file, group, injected, topology: await topologyOf(job, injected) })
    } catch (error) {
      faults.push({ name: job.name, reason: errorIn(file, error).message })
    }
  }
  const sound = loaded.filter((one) => {
    const conflict = tableConflict(one, loaded)
    if (conflict) faults.push({ name: one.job.name, reason: `${one.file}: ${conflict}` })
    return !conflict
  })
  return { jobs: writersFirst(sound), faults }
}

/** A file that does not load is a fault unless every job that was named is found elsewhere. */
async function chooseJobs({ names, paths, fatalFiles }: Selection): Promise<Discovery<JobFile>> {
  const broken: Fault[] = []
  const note = (error: unknown, path: string): void =>
    void broken.push({ name: relative('.', path), reason: messageOf(error) })
  fatalFiles?.forEach(note)
  const all = paths ?? modulesIn(resolve('jobs')).filter((path) => !fatalFiles?.has(path))
  // A job's file mostly has its name, and then the other files need not be compiled.
  const namesakes = all.filter((path) => names.includes(parse(path).name))
  let files = await loadJobs(note, namesakes)
  if (names.length === 0 || !names.every((name) => files.some(({ job }) => job.name === name)))
    files = await loadJobs(
      note,
      all.filter((path) => !broken.some(({ name }) => name === relative('.', path))),
    )
  if (broken.length === 0) return { jobs: jobsToRun(files, names), faults: [] }
  const jobs = files.filter(({ job }) => (names.length > 0 ? names.includes(job.name) : !job.onRequest))
  const allFound = names.length > 0 && jobs.length === new Set(names).size
  return { jobs, faults: allFound ? [] : broken }
}

/** Of two jobs that write one table neither starts, as nothing says which is the right one. */
function tableConflict({ job, topology }: LoadedJob, all: readonly LoadedJob[]): string | undefined {
  for (const { name } of topology.tables) {
    if (job.perRegion)
      return `every region would write the table ${name}. Keep the table in a job that is not perRegion.`
    const rival = all.find((other) => other.job !== job && writes(other, name))
    if (rival)
      return `the table ${name} is written by job '${rival.job.name}' too. A table can have only one job.`
  }
  return undefined
}

function writes({ topology }: LoadedJob, table: string): boolean {
  return topology.tables.some(({ name }) => name === table)
}

function writersFirst(jobs: readonly LoadedJob[]): LoadedJob[] {
  const waiting = [...jobs]
  const isFree = ({ job }: LoadedJob): boolean =>
    Object.values(job.from).every(({ name }) =>
      waiting.every((other) => other.job === job || !writes(other, name)),
    )
  return jobs.flatMap(() => waiting.splice(Math.max(0, waiting.findIndex(isFree)), 1))
}
