import type { Engine } from '../../ports/engine.js'
import { Cluster } from './cluster.js'
import { KafkaGroupMember } from './group-member.js'
import { describeGroup } from './groups.js'
import { eachTransaction } from './list-transactions.js'
import { LostMarkers } from './lost-markers.js'
import { Pool } from './network/pool.js'
import { committedPositions, listOffsets } from './offsets.js'
import { followOn } from './reading/follower.js'
import { metadata } from './requests/metadata.js'
import { type KafkaSettings, parseBrokers } from './settings.js'
import { alterTopic, topicConfigs } from './topic-changes.js'
import { createTopics, describeTopics } from './topics.js'
import { openProducer } from './writing/producer.js'

export type { KafkaSettings }

/** Short, since a cluster that cannot be reached at the start is most often a wrong setting. */
const OPENING_PATIENCE_MS = 1500

export async function openKafkaEngine(settings: KafkaSettings): Promise<Engine> {
  const pool = new Pool(settings)
  const cluster = new Cluster(pool, parseBrokers(settings.brokers))
  const { clusterId } = await pool
    .retry(() => cluster.describe([]), OPENING_PATIENCE_MS)
    .catch((error: unknown) => {
      pool.close()
      throw error
    })
  const markers = new LostMarkers(cluster)
  return {
    clusterId,
    listTopics: async () =>
      (await pool.retry(() => cluster.askAny(metadata('all')))).topics.map(({ name }) => name),
    describeTopics: (names) => describeTopics(cluster, names),
    createTopics: (specs) => createTopics(cluster, specs),
    topicConfigs: (names) => topicConfigs(cluster, names),
    alterTopic: (change) => alterTopic(cluster, change),
    listOffsets: (partitions, at) => listOffsets(cluster, partitions, at),
    committedOffsets: async (...query) =>
      (await committedPositions(cluster, ...query)).map((at) => at?.offset),
    committedNotes: async (...query) =>
      (await committedPositions(cluster, ...query)).map((at) => at?.note ?? ''),
    describeGroup: (group) => describeGroup(cluster, group),
    follow: followOn(cluster),
    openProducer: (transactionalId, reach) => openProducer(cluster, markers, transactionalId, reach),
    eachOpenTransaction: (visit) => eachTransaction(cluster, { states: ['Ongoing'] }, visit),
    endHangingTransactions: (reach) => markers.mendAll(reach),
    joinGroup: (options) => new KafkaGroupMember(cluster, options),
    close: () => Promise.resolve(pool.close()),
  }
}
