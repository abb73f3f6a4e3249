// The coordinators of Kafka 4.3 and 4.4 take a partition that has no leader for a deleted one, and end a transaction
// without its marker there. Readers then wait, until the producer's next marker gives those records its own outcome.
import { log } from '../../base/log.js'
import type { Reach, TopicPartition } from '../../ports/engine.js'
import type { Cluster } from './cluster.js'
import { allDone, Busy, check, CODE, nameOf } from './error-codes.js'
import type { Pool } from './network/pool.js'
import { eachTransaction } from './list-transactions.js'
import { apiVersions, hasOwnEpochs } from './requests/api-versions.js'
import * as requests from './requests/markers.js'

const OFFSETS_TOPIC = '__consumer_offsets'

type Open = TopicPartition & requests.OpenWrite

/**
 * What became of a producer's transaction at `epoch`. Each transaction has an epoch of its own, and Weir's producers
 * go on only after a commit. `'replaced'` means that a new producer has taken the id, which leaves no record of that.
 */
function fateOf(
  epoch: number,
  known: Pick<requests.TransactionState, 'state' | 'epoch'>,
): 'open' | 'ending' | 'commit' | 'abort' | 'replaced' {
  if (known.epoch <= epoch) return 'open'
  if (known.state === 'Empty') return 'replaced'
  if (known.epoch > epoch + 1) return 'commit'
  if (known.state === 'PrepareCommit' || known.state === 'PrepareAbort') return 'ending'
  return known.state === 'CompleteAbort' ? 'abort' : 'commit'
}

/** Writes the markers that coordinators have left out. Partitions that this user may not read are passed over. */
export class LostMarkers {
  /** Asked about only once, as brokers log each refusal. */
  private readonly closedTopics = new Set<string>()

  constructor(private readonly cluster: Cluster) {}

  /** For any of Weir's producers, wherever it runs. */
  async mendAll(reach: Reach): Promise<void> {
    const { cluster } = this
    const { pool } = cluster
    if (!hasOwnEpochs(await cluster.askAny(apiVersions))) return
    const open = await pool.retry(async () => this.openIn(pool, await this.partitionsOf(reach)))
    if (open.length === 0) return
    await eachTransaction(cluster, { producerIds: open.map(({ producerId }) => producerId) }, (id) =>
      id.startsWith('weir.') ? pool.retry(() => this.mend(pool, id, open)) : Promise.resolve(),
    )
  }

  /**
   * For one id. With `ifReplaced`, a transaction from before its last new producer is taken to have ended so.
   * Resolves with whether one is still open. Not for the older protocol, whose epochs do not tell transactions apart.
   */
  async mend(
    pool: Pool,
    id: string,
    where: Reach | readonly TopicPartition[],
    ifReplaced?: 'abort',
  ): Promise<boolean> {
    // The coordinator first: what a partition holds open after the coordinator is done with it has lost its marker.
    const known = await this.describe(pool, id)
    if (!known) return false
    const open = await this.openIn(pool, 'topics' in where ? await this.partitionsOf(where) : where)
    const left = await allDone(
      open
        .filter(({ producerId }) => producerId === known.producerId)
        .map(async (write) => {
          const fate = fateOf(write.epoch, known)
          if (fate === 'ending')
            throw new Busy(`A transaction as "${id}" has yet to end in ${nameOf(write)}.`)
          const outcome = fate === 'replaced' ? ifReplaced : fate === 'open' ? undefined : fate
          if (outcome) await this.write(pool, id, write, outcome)
          return !outcome
        }),
    )
    return left.includes(true)
  }

  /** Undefined for a new id. */
  private describe(pool: Pool, id: string): Promise<requests.TransactionState | undefined> {
    return this.cluster.withCoordinator('transaction', id, async (coordinator) => {
      const known = await pool.send(coordinator, requests.describeTransaction(id))
      if (known.code === CODE.unknownTransactionalId) return undefined
      check(known.code, `start a transaction as "${id}"`)
      return known
    })
  }

  private async partitionsOf({ topics, group }: Reach): Promise<TopicPartition[]> {
    const names = group === undefined ? topics : [...topics, OFFSETS_TOPIC]
    const found = await this.cluster.describe(names.filter((name) => !this.closedTopics.has(name)))
    return found.topics.flatMap(({ name: topic, code, partitions }) => {
      if (code === CODE.topicDenied) this.closedTopics.add(topic)
      const all = partitions.map((_, partition) => ({ topic, partition }))
      return topic === OFFSETS_TOPIC ? all.filter((_, at) => at === javaHash(group!) % all.length) : all
    })
  }

  private async openIn(pool: Pool, partitions: readonly TopicPartition[]): Promise<Open[]> {
    const readable = partitions.filter(({ topic }) => !this.closedTopics.has(topic))
    const found = await this.cluster.withLeaders(readable, async (leader, share) =>
      (await pool.send(leader, requests.describeProducers(share))).flatMap(({ code, open, ...at }) => {
        if (code === CODE.topicDenied) this.closedTopics.add(at.topic)
        else check(code, `look for open transactions in ${nameOf(at)}`)
        return open.map((write) => ({ ...at, ...write }))
      }),
    )
    return found.flat()
  }

  private async write(pool: Pool, id: string, open: Open, outcome: 'commit' | 'abort'): Promise<void> {
    const marker = `the ${outcome} marker of "${id}" that Kafka left out of ${nameOf(open)}`
    await this.cluster.withLeaders([open], async (leader) => {
      const code = await pool.send(leader, requests.writeMarker(open, open, outcome))
      // The producer has been there since.
      if (code === CODE.staleEpoch || code === CODE.staleCoordinator) return
      check(code, `write ${marker}`)
      log.warn(`Wrote ${marker}.`)
    })
  }
}

/** By which Kafka gives a group its partition of the offsets. */
function javaHash(text: string): number {
  let hash = 0
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0
  return Math.abs(hash) % 2 ** 31
}
