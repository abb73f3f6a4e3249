import type { Job } from '../declarations/job.js'
import { jobTopics, OWN_BATCH_BYTES } from '../declarations/job-topics.js'
import type { Table } from '../declarations/topic.js'
import type { TopicInfo, TopicSpec } from '../ports/engine.js'

/** Messages on their way between tasks must outlast a runner's absence, however short the job's history. */
export const LEAST_RETENTION_MS = 7 * 86_400_000
/** A job's own topics take this much more than its inputs. */
export const HEADROOM_BYTES = 2 ** 16

/** A job's number of tasks: that of the state it has, or else of its table, or else of its largest input. */
export function taskCount(
  group: string,
  tables: readonly Table[],
  inputs: readonly Pick<TopicInfo, 'partitions'>[],
  existing: ReadonlyMap<string, TopicInfo>,
): number {
  const state = [jobTopics(group).stateTopic, ...tables.map(({ name }) => name)]
  return (
    state.flatMap((name) => existing.get(name) ?? [])[0]?.partitions ??
    tables.find((table) => table.partitions)?.partitions ??
    Math.max(1, ...inputs.map((input) => input.partitions))
  )
}

/** The topics that Weir keeps for a job, apart from its tables. */
export function ownSpecs(
  { history }: Job,
  group: string,
  partitions: number,
  inputs: readonly Pick<TopicInfo, 'maxBatchBytes'>[],
): TopicSpec[] {
  const own = jobTopics(group)
  const largest = Math.max(OWN_BATCH_BYTES, ...inputs.map((input) => input.maxBatchBytes + HEADROOM_BYTES))
  const roomy = { 'max.message.bytes': String(largest) }
  const compacted = { ...roomy, 'cleanup.policy': 'compact' }
  const keptFor = (ms: number) => ({ ...roomy, 'cleanup.policy': 'delete', 'retention.ms': String(ms) })
  const historyMs = history.keepMs + history.everyMs
  return [
    { name: own.stateTopic, partitions, config: compacted },
    { name: own.shuffleTopic, partitions, config: keptFor(Math.max(historyMs, LEAST_RETENTION_MS)) },
    { name: own.undoTopic, partitions, config: keptFor(historyMs) },
    { name: own.marksTopic, partitions: 1, config: keptFor(historyMs) },
    { name: own.deadLetterTopic, partitions, config: keptFor(-1) },
    { name: own.controlTopic, partitions: 1, config: compacted },
  ]
}
