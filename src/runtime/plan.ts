import type { JobTopics } from '../declarations/job-topics.js'
import { placesIn, type TopicInfo, type TopicPartition } from '../ports/engine.js'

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

export function partitionsOf(plan: Plan, topics: readonly string[]): TopicPartition[] {
  return topics.flatMap((topic) => placesIn(plan.topics.get(topic)!))
}

/** What a task reads: its share of every input, and last its partition of the shuffle topic. */
export function inputsOfTask(plan: Plan, task: number): TopicPartition[] {
  return partitionsOf(plan, [...plan.inputs, plan.shuffleTopic]).filter(
    ({ partition }) => partition % plan.partitions === task,
  )
}
