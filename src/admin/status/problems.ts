import type { JobOutline } from '../../declarations/job.js'
import type { JobStatus, Problem } from './shape.js'

/** What someone should see to. `missing` are the inputs that do not exist. */
export function problemsOf(job: JobOutline, status: JobStatus, missing: readonly string[]): Problem[] {
  const target = status.region === null ? job.name : `${job.name} --region ${status.region}`
  const problems: Problem[] = []
  const add = (kind: Problem['kind'], text: string): void => void problems.push({ kind, text })
  const { state, rewind, deadLetters, lag, parked } = status
  const { alarms } = job

  if (state === 'paused') add('stopped', `It is paused. \`weir resume ${target}\` sets it going.`)
  if (rewind?.interrupted) add('stopped', `Its rewind was interrupted. \`weir run ${target}\` finishes it.`)
  if ((state === 'no members' || state === 'never run') && !job.onRequest) {
    const region = job.perRegion && status.region === null ? ' --region <name>' : ''
    add('stopped', `Nothing is running it. Start \`weir run ${target}${region}\`.`)
  }
  for (const topic of missing) add('missingInput', `Its input ${topic} does not exist. Create it.`)
  for (const { topic, lost, expiresInMs, retentionMs } of status.inputs) {
    if (lost > 0) {
      add(
        'lostInput',
        `${topic} has lost ${lost} offsets that the job needs. \`weir run ${target} --skip-missing\` goes on without them.`,
      )
    } else if (expiresInMs !== null && 1 - expiresInMs / retentionMs! > alarms.retention) {
      add(
        'retention',
        `Unread records of ${topic} are near the end of retention. Catch up, or raise its retention.ms.`,
      )
    }
  }
  // Between its runs, a job that runs on request is meant to fall behind.
  const resting = job.onRequest && state === 'no members'
  if ((!resting || alarms.lag.always) && (lag?.[alarms.lag.measure] ?? 0) > alarms.lag.most)
    add('lag', `Its lag is over ${alarms.lag.text}.`)
  if (!resting && (parked?.oldestMs ?? 0) > alarms.parked.ms)
    add(
      'parked',
      `A message has been parked for over ${alarms.parked.text}. \`weir why ${target} <key>\` says what for.`,
    )
  if ((deadLetters?.count ?? 0) > alarms.deadLetters)
    add('deadLetters', `It has dead letters. \`weir dlq list ${target}\` shows them.`)
  return problems
}
