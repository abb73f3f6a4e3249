import type { TopicInfo, TopicPartition } from '../ports/engine.js'

/** Where a job reads and writes. Plain data, so that it can be passed between threads. */
export interface Plan extends JobTopics {
  readonly job: string
  readonly group: string
  /** The number of tasks. It is fixed when the job's state topic is created. */
  readonly partitions: number
  readonly inputs: readonly string[]
  readonly tables: readonly string[]
  /** How many times one message can pass through the shuffle topic. */
  readonly hops: number
  readonly topics: ReadonlyMap<string, TopicInfo>
}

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

export function partitionsOf(plan: Plan, topics: readonly string[]): TopicPartition[] {
  return topics.flatMap((topic) =>
    Array.from({ length: plan.topics.get(topic)!.partitions }, (_, partition) => ({ topic, partition })),
  )
}

/** What a task reads: its share of every input, and last its partition of the shuffle topic. */
export function inputsOfTask(plan: Plan, task: number): TopicPartition[] {
  return partitionsOf(plan, [...plan.inputs, plan.shuffleTopic]).filter(
    ({ partition }) => partition % plan.partitions === task,
  )
}
