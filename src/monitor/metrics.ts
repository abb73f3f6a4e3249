// Labels hold only names from the project: never a key or anything else from a record.
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client'
import type { JobStatus } from '../admin/status/index.js'
import { ALARMS } from '../declarations/bounds.js'
import { PHASES, type JobView } from '../runner/job-ward.js'
import type { Monitor } from './monitor.js'

type Value = number | boolean | null | undefined
/** One value, or one for each value of the metric's own label. What is not known is left out. */
type Reading = Value | Readonly<Record<string, Value>>
type Metric<Of> = readonly [name: string, help: string, read: (of: Of) => Reading, label?: string]

const seconds = (ms: number | null | undefined): Value => (typeof ms === 'number' ? ms / 1000 : undefined)

function each<T>(items: readonly T[], entry: (item: T) => [string, Value]): Reading {
  return Object.fromEntries(items.map(entry))
}

const OF_THIS_PROCESS: readonly Metric<JobView>[] = [
  [
    'weir_job_phase',
    '1 for the phase that the job is in here',
    (job) => each(PHASES, (phase) => [phase, job.phase === phase]),
    'phase',
  ],
  ['weir_messages_total', 'Committed work, by what was done', (job) => job.figures, 'action'],
  ['weir_tasks', 'Tasks that this process has', (job) => job.tasks],
  ['weir_tasks_restoring', 'Those that have yet to start', (job) => job.restoring],
  ['weir_state_memory_bytes', 'State that its tasks hold in memory', (job) => job.stateBytes],
  [
    'weir_thread_losses_total',
    'Threads that the job has stalled or crashed',
    (job) => job.incidents,
    'cause',
  ],
  ['weir_job_isolated', '1 while the job has a thread of its own', (job) => job.isolated],
]

const OF_THE_WHOLE_JOB: readonly Metric<JobStatus>[] = [
  [
    'weir_lag_records',
    'Unread records',
    (job) => each(job.inputs, ({ topic, lag }) => [topic, lag.records]),
    'topic',
  ],
  [
    'weir_lag_seconds',
    'Age of the oldest unread record',
    (job) => each(job.inputs, ({ topic, lag }) => [topic, seconds(lag.ms)]),
    'topic',
  ],
  [
    'weir_retention_left_seconds',
    'Time until retention may remove an unread record',
    (job) => each(job.inputs, ({ topic, expiresInMs }) => [topic, seconds(expiresInMs)]),
    'topic',
  ],
  ['weir_parked_messages', 'Messages that wait for a version or a row', (job) => job.parked?.count],
  [
    'weir_parked_oldest_seconds',
    'The longest such wait',
    ({ parked }) => parked && seconds(parked.oldestMs ?? 0),
  ],
  ['weir_queued_messages', 'Messages that wait for a call or a retry', (job) => job.queued],
  ['weir_dead_letters', 'Dead letters that are still open', (job) => job.deadLetters?.count],
  [
    'weir_alarm',
    '1 while the alarm is raised',
    ({ problems }) => each(ALARMS, (alarm) => [alarm, problems.some(({ kind }) => kind === alarm)]),
    'alarm',
  ],
]

export function metricsOf(monitor: Monitor): Registry {
  const registry = new Registry()
  const regionOf = (job: string): string => {
    const { jobs = [], region = '' } = monitor.watched ?? {}
    return jobs.some(({ name, perRegion }) => name === job && perRegion) ? region : ''
  }

  function add<Of extends { job: string }>(
    [name, help, read, label]: Metric<Of>,
    all: () => readonly Of[],
  ): void {
    // Prometheus has its own `job`, and deployments often their own `region`.
    const labelNames = ['weir_job', 'weir_region', ...(label ? [label] : [])]
    const Kind = name.endsWith('_total') ? Counter : Gauge
    const metric: Counter | Gauge = new Kind({ name, help, labelNames, registers: [registry], collect })
    function collect(): void {
      metric.reset()
      for (const of of all()) {
        const reading = read(of)
        const values =
          typeof reading === 'object' && reading ? Object.entries(reading) : [['', reading] as const]
        for (const [own, value] of values) {
          const labels = { weir_job: of.job, weir_region: regionOf(of.job), ...(label && { [label]: own }) }
          if (value !== null && value !== undefined) metric.inc(labels, Number(value))
        }
      }
    }
  }

  const known = (): JobStatus[] => monitor.statuses.filter(({ state }) => state !== 'unknown')
  const startedAt = Date.now()
  const ageOf = ({ job }: JobView): Value =>
    monitor.watched?.jobs.some(({ name }) => name === job)
      ? seconds(Date.now() - (known().find((status) => status.job === job)?.at ?? startedAt))
      : undefined
  for (const metric of OF_THIS_PROCESS) add(metric, () => monitor.views())
  for (const metric of OF_THE_WHOLE_JOB) add(metric, known)
  add(['weir_status_age_seconds', 'Time since the cluster last told of the job', ageOf], () =>
    monitor.views(),
  )
  collectDefaultMetrics({ register: registry })
  return registry
}
