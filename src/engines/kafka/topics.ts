import { Outage } from '../../base/errors.js'
import type { TopicInfo, TopicSpec } from '../../ports/engine.js'
import type { Cluster } from './cluster.js'
import { allDone, check, CODE } from './error-codes.js'
import { listOffsets } from './offsets.js'
import * as admin from './requests/admin.js'
import { metadata, type TopicMetadata } from './requests/metadata.js'

const MAX_REPLICAS = 3
const SETTINGS = [
  'cleanup.policy',
  'retention.ms',
  'retention.bytes',
  'delete.retention.ms',
  'max.message.bytes',
] as const

export function describeTopics(cluster: Cluster, names: readonly string[]): Promise<Map<string, TopicInfo>> {
  return cluster.pool.retry(async () => {
    const topics = existing((await cluster.describe([...new Set(names)])).topics)
    const infos = new Map<string, TopicInfo>()
    if (topics.size === 0) return infos
    const { resources } = await cluster.askAny(admin.describeConfigs([...topics.keys()], SETTINGS))
    for (const { resourceName: name, errorCode, errorMessage, configEntries } of resources) {
      check(errorCode, `read the settings of topic "${name}"`, errorMessage)
      const setting = (wanted: (typeof SETTINGS)[number]): string =>
        configEntries.find(({ configName }) => configName === wanted)?.configValue ?? ''
      const deletes = setting('cleanup.policy').includes('delete')
      const retentionMs = Number(setting('retention.ms'))
      const limited = retentionMs >= 0 || Number(setting('retention.bytes')) >= 0
      const { id, partitions } = topics.get(name)!
      infos.set(name, {
        name,
        id,
        partitions: partitions.length,
        compacted: setting('cleanup.policy').includes('compact'),
        expires: deletes && limited,
        retentionMs: deletes && retentionMs >= 0 ? retentionMs : Infinity,
        deleteRetentionMs: Number(setting('delete.retention.ms')),
        maxBatchBytes: Number(setting('max.message.bytes')),
      })
    }
    return infos
  })
}

export async function createTopics(cluster: Cluster, specs: readonly TopicSpec[]): Promise<void> {
  const byName = new Map(specs.map((spec) => [spec.name, spec]))
  const names = [...byName.keys()]
  await cluster.pool.retry(async () => {
    // Asking first means that topics made by an administrator need no permission to create.
    const { brokers, controller, topics } = await cluster.describe(names)
    const present = existing(topics)
    const absent = [...byName.values()].filter(({ name }) => !present.has(name))
    if (absent.length === 0) return
    const request = admin.createTopics(absent, Math.min(brokers.size, MAX_REPLICAS))
    const { topicErrors } = await cluster.pool.send(
      brokers.get(controller) ?? [...brokers.values()][0]!,
      request,
    )
    for (const { topic, errorCode, errorMessage } of topicErrors) {
      cluster.forget(topic)
      if (errorCode !== CODE.topicExists) check(errorCode, `create topic "${topic}"`, errorMessage)
    }
  })
  const topics = await cluster.pool.retry(() => knownEverywhere(cluster, names))
  const partitions = topics.flatMap(({ name, partitions }) =>
    partitions.map((_, partition) => ({ topic: name, partition })),
  )
  // A leader is named some time before it serves.
  await listOffsets(cluster, partitions, 'end')
}

/** Rejects while a broker that answers has yet to learn of one of the topics. */
async function knownEverywhere(
  cluster: Cluster,
  names: readonly string[],
): Promise<readonly TopicMetadata[]> {
  const first = await cluster.describe(names)
  const others = await allDone(
    [...first.brokers.values()].map((broker) =>
      cluster.pool.send(broker, metadata(names)).catch(() => first),
    ),
  )
  const late = [first, ...others].flatMap(({ topics }) => topics).find(({ code }) => code !== 0)
  if (late)
    throw new Outage(`Topic "${late.name}" was created, but is not ready yet. Check the brokers' logs.`)
  return first.topics
}

function existing(topics: readonly TopicMetadata[]): Map<string, TopicMetadata> {
  const found = topics.filter(({ code }) => code !== CODE.unknownTopic)
  for (const { code, name } of found) check(code, `use topic "${name}"`)
  return new Map(found.map((topic) => [topic.name, topic]))
}
