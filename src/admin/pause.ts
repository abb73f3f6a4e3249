import { HALTS, PAUSE } from '../history/orders.js'
import type { JobHistory } from './job-history.js'
import { takeOver } from './takeover.js'

/** Resolves once no runner is working on the job. */
export function pause(job: JobHistory): Promise<void> {
  return takeOver(job, (writer) => {
    writer.set(HALTS, PAUSE, { until: Number.MAX_SAFE_INTEGER })
    return writer.commit()
  })
}

export function resume(job: JobHistory): Promise<void> {
  return job.control.exclusively((writer) => {
    writer.set(HALTS, PAUSE, null)
    return writer.commit()
  }, 'resume')
}
