import { WeirError } from '../base/errors.js'
import type { Job } from './job.js'

export interface JobTopics {
  /** The changelog of everything but tables. */
  readonly stateTopic: string
  /** Carries messages to the task that owns their key. */
  readonly shuffleTopic: string
  readonly deadLetterTopic: string
  /** What keys held at each mark, and on one partition the marks themselves. */
  readonly undoTopic: string
  readonly marksTopic: string
  /** What commands have decided about the job, such as which dead letters are settled. It has one partition. */
  readonly controlTopic: string
}

/** The batch size that those topics take: an input's record, as it was and as changed. Hosted clusters allow it. */
export const OWN_BATCH_BYTES = 8 * 2 ** 20

export function jobTopics(group: string): JobTopics {
  return {
    stateTopic: `weir.${group}.state`,
    shuffleTopic: `weir.${group}.shuffle`,
    deadLetterTopic: `weir.${group}.dlq`,
    undoTopic: `weir.${group}.undo`,
    marksTopic: `weir.${group}.marks`,
    controlTopic: `weir.${group}.control`,
  }
}

export function ownTopicsOf(group: string): string[] {
  return Object.values<string>({ ...jobTopics(group) })
}

export function groupOf(job: Pick<Job, 'name' | 'perRegion'>, region: string | undefined): string {
  if (!job.perRegion) return job.name
  if (region !== undefined) return `${job.name}.${region}`
  throw new WeirError('the job runs in each region, and none is set. Pass --region, or set WEIR_REGION.')
}
