import type { TopicPartition, TopicSpec } from '../../../ports/engine.js'
import { stock, type StockRequest } from '../network/kafkajs.js'
import type { Address } from '../settings.js'
import { byTopic } from './by-topic.js'

export const TOPIC_RESOURCE = 2
const CREATION_WAIT_MS = 5000

export type CoordinatorKind = 'group' | 'transaction'

interface Outcome {
  readonly errorCode: number
  readonly errorMessage: string | null
}

interface TopicConfig extends Outcome {
  readonly resourceName: string
  readonly configEntries: { configName: string; configValue: string }[]
}

interface TopicOffsets {
  readonly topic: string
  readonly partitions: { partition: number; errorCode: number; offset: string }[]
}

export function findCoordinator(
  kind: CoordinatorKind,
  id: string,
): StockRequest<Outcome & { coordinator: Address }> {
  return stock('GroupCoordinator', 2, { groupId: id, coordinatorType: kind === 'group' ? 0 : 1 })
}

export function createTopics(
  specs: readonly TopicSpec[],
  replicationFactor: number,
): StockRequest<{ topicErrors: (Outcome & { topic: string })[] }> {
  const topics = specs.map(({ name, partitions, config = {} }) => ({
    topic: name,
    numPartitions: partitions,
    replicationFactor,
    configEntries: Object.entries(config).map(([name, value]) => ({ name, value })),
  }))
  return stock('CreateTopics', 3, { topics, timeout: CREATION_WAIT_MS }, CREATION_WAIT_MS)
}

export function createPartitions(topic: string, count: number): StockRequest<{ topicErrors: Outcome[] }> {
  const fields = { topicPartitions: [{ topic, count }], timeout: CREATION_WAIT_MS }
  return stock('CreatePartitions', 1, fields, CREATION_WAIT_MS)
}

export function describeConfigs(
  topics: readonly string[],
  configNames: readonly string[],
): StockRequest<{ resources: TopicConfig[] }> {
  const resources = topics.map((name) => ({ type: TOPIC_RESOURCE, name, configNames }))
  return stock('DescribeConfigs', 2, { resources, includeSynonyms: false })
}

/** Counts open transactions, so the latest offset is the high watermark. */
export function listOffsets(
  partitions: readonly TopicPartition[],
  timestamp: number,
): StockRequest<{ responses: TopicOffsets[] }> {
  const topics = byTopic(partitions).map(([topic, items]) => ({
    topic,
    partitions: items.map(({ partition }) => ({ partition, timestamp })),
  }))
  return stock('ListOffsets', 3, { isolationLevel: 0, topics })
}
