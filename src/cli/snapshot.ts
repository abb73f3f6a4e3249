import { openHistory } from '../admin/job-history.js'
import { deleteSnapshot, listSnapshots, takeSnapshot, type ListedSnapshot } from '../admin/snapshots.js'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { formatTime } from '../base/time.js'
import { print } from './output.js'
import { withJob, type JobOptions } from './with-job.js'

export interface SnapshotOptions extends JobOptions {
  readonly list?: boolean
  readonly delete?: boolean
}

export async function snapshot(
  jobName: string,
  name: string | undefined,
  options: SnapshotOptions,
): Promise<void> {
  if (name === undefined ? options.delete : options.list)
    throw new WeirError('--delete needs a name, and --list takes none.')
  if (name !== undefined && !options.delete && !/^(?!start$|before-rewind-)[a-z][\w.-]{0,99}$/i.test(name)) {
    throw new WeirError(
      "A snapshot's name must start with a letter, go on with letters, digits, dots, dashes or underscores, " +
        'and be neither start nor before-rewind-….',
    )
  }
  await withJob(jobName, options, async ({ services, job, group }) => {
    const history = await openHistory(services.engine, group)
    // The topic keeps its retention until `weir topics apply`, whatever the job says now.
    const { retentionMs } = (await services.engine.describeTopics([history.undoTopic])).get(
      history.undoTopic,
    )!
    const keepMs = Math.min(job.history.keepMs, retentionMs)
    const line = ({ name, mark, missing, beforeRewindTo }: ListedSnapshot): string => {
      const usableUntil = missing.length > 0 ? null : mark + keepMs
      if (options.json)
        return JSON.stringify({ job: jobName, name, takenAt: mark, usableUntil, missing, beforeRewindTo })
      const life = usableUntil
        ? `usable until ${formatTime(usableUntil)}, if the inputs keep their records`
        : `no longer usable: ${missing[0]}`
      const why = beforeRewindTo === undefined ? '' : `, before the rewind to ${beforeRewindTo}`
      return `${name}  taken ${formatTime(mark)}${why}  ${life}`
    }
    if (name === undefined) {
      const all = await listSnapshots(history)
      if (all.length === 0) log.info(`${jobName} has no snapshots.`)
      await print(all.map(line))
    } else if (options.delete) {
      await deleteSnapshot(history, name)
      await print([
        options.json ? JSON.stringify({ job: jobName, deleted: name }) : `Deleted the snapshot ${name}.`,
      ])
    } else {
      await print([line({ name, ...(await takeSnapshot(history, name)), missing: [] })])
    }
  })
}
