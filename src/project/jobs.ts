import { relative, resolve } from 'node:path'
import { WeirError } from '../base/errors.js'
import { isJob, type Job } from '../declarations/job.js'
import { codePath } from './folder.js'
import { importFile, modulesIn } from './modules.js'

export interface JobFile {
  readonly job: Job
  readonly file: string
}

/** Every job that a file in `jobs/` exports. A file that fails to load goes to `broken`, if it is given. */
export async function loadJobs(
  broken?: (error: unknown, path: string) => void,
  paths: readonly string[] = modulesIn(resolve('jobs')),
): Promise<JobFile[]> {
  const jobs = new Map<string, JobFile>()
  for (const path of paths) {
    const exported = await importFile(path).catch(broken && ((error) => broken(error, path)))
    const file = relative('.', path)
    for (const job of Object.values(exported ?? {}).filter(isJob)) {
      const other = jobs.get(job.name)
      if (other && other.job !== job) {
        throw new WeirError(`${other.file} and ${file} both declare a job '${job.name}'. Rename one of them.`)
      }
      jobs.set(job.name, other ?? { job, file })
    }
  }
  return [...jobs.values()]
}

/** The jobs with these names, or all of them if there are no names. */
export function selectJobs(jobs: readonly JobFile[], names: readonly string[]): JobFile[] {
  if (jobs.length === 0) {
    throw new WeirError(
      `There are no jobs in ${codePath('jobs')}. Run weir in your project's folder, and give a file in jobs/ ` +
        'an `export default job({ … })`.',
    )
  }
  const known = jobs.map(({ job }) => job.name)
  const unknown = names.find((name) => !known.includes(name))
  if (unknown !== undefined)
    throw new WeirError(`There is no job "${unknown}". The jobs are: ${known.join(', ')}.`)
  return jobs.filter(({ job }) => names.length === 0 || names.includes(job.name))
}

/** The same, but with no names it leaves out the jobs that run on request. */
export function jobsToRun(jobs: readonly JobFile[], names: readonly string[]): JobFile[] {
  const chosen = selectJobs(jobs, names).filter(({ job }) => names.length > 0 || !job.onRequest)
  if (chosen.length > 0) return chosen
  throw new WeirError(
    `Every job here runs on request. Name one: ${jobs.map(({ job }) => job.name).join(', ')}.`,
  )
}
