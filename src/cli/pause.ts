import { openHistory } from '../admin/job-history.js'
import { pause, resume } from '../admin/pause.js'
import { print } from './output.js'
import { withJob, type JobOptions } from './with-job.js'

export async function setPaused(job: string, paused: boolean, options: JobOptions): Promise<void> {
  await withJob(job, options, async ({ services, group }) => {
    await (paused ? pause : resume)(await openHistory(services.engine, group))
    await print([options.json ? JSON.stringify({ job, paused }) : `${paused ? 'Paused' : 'Resumed'} ${job}.`])
  })
}
