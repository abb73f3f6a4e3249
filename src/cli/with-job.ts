import { WeirError } from '../base/errors.js'
import type { Job } from '../declarations/job.js'
import { groupOf } from '../declarations/job-topics.js'
import { checkName } from '../declarations/topic.js'
import { selectJobs } from '../project/jobs.js'
import { loadProject, type Project } from '../project/project.js'
import type { Services } from '../project/services.js'
import { withServices } from './with-services.js'

export interface JobOptions {
  readonly json?: boolean
  readonly region?: string
}

/** Runs the work of a command that is about one job, in one region if it has several. */
export async function withJob(
  name: string,
  { region }: JobOptions,
  work: (found: { project: Project; services: Services; job: Job; group: string }) => Promise<void>,
): Promise<void> {
  const project = await loadProject()
  const { job } = selectJobs(project.jobs, [name])[0]!
  if (region !== undefined) {
    checkName('--region', region, 50)
    if (!job.perRegion) throw new WeirError(`${name} is not a perRegion job. Leave out --region.`)
  }
  const group = groupOf(job, region ?? project.settings.region)
  await withServices(project.settings, (services) => work({ project, services, job, group }))
}
