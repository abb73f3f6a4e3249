import { Outage, WeirError } from '../../../base/errors.js'
import { Fenced, type Producer, type Reach, type Transaction, type Write } from '../../../ports/engine.js'
import type { Cluster } from '../cluster.js'
import { Busy, check, CODE, nameOf } from '../error-codes.js'
import type { LostMarkers } from '../lost-markers.js'
import type { Request } from '../network/kafkajs.js'
import type { Pool } from '../network/pool.js'
import { hasOwnEpochs } from '../requests/api-versions.js'
import { keyOf, type Verdict } from '../requests/by-topic.js'
import { heartbeat } from '../requests/group.js'
import { produce } from '../requests/produce.js'
import * as requests from '../requests/transactions.js'
import { drain, PartitionQueue } from './partition-queue.js'

export async function openProducer(
  cluster: Cluster,
  markers: LostMarkers,
  transactionalId: string,
  reach?: Reach,
): Promise<Producer> {
  const pool = cluster.pool.branch()
  try {
    const capabilities = await pool.retry(() =>
      cluster.withCoordinator('transaction', transactionalId, (address) => pool.connectionTo(address).ready),
    )
    const identity = { transactionalId, producerId: -1n, epoch: -1, v2: hasOwnEpochs(capabilities) }
    const producer = new KafkaProducer(cluster, markers, pool, identity)
    // A new epoch makes the coordinator forget how the last transaction ended, and aborts one that is open.
    const open = reach && identity.v2 && (await pool.retry(() => markers.mend(pool, transactionalId, reach)))
    await producer.takeNewEpoch()
    if (open) await pool.retry(() => markers.mend(pool, transactionalId, reach, 'abort'))
    return producer
  } catch (error) {
    pool.close()
    throw error
  }
}

class KafkaProducer implements Producer {
  private readonly queues = new Map<string, PartitionQueue>()
  /** The partitions that the coordinator was told of in this transaction, which only the older protocol does. */
  private readonly announced = new Set<PartitionQueue>()
  private transaction: 'none' | 'open' | 'committing' = 'none'
  private state: 'ready' | 'busy' | 'spent' = 'ready'
  /** Whether a coordinator may still receive, or have acted on, a request that seemed to fail. */
  private inDoubt = false

  constructor(
    private readonly cluster: Cluster,
    private readonly markers: LostMarkers,
    private readonly pool: Pool,
    private identity: requests.Identity,
  ) {}

  async send(writes: readonly Write[]): Promise<void> {
    await this.exclusively(() => this.write(writes))
  }

  commit({ writes, consumed }: Transaction): Promise<number[]> {
    return this.exclusively(async () => {
      // Offsets go first. A former member then writes nothing, and if the last transaction is still finishing,
      // this request is refused at once, where a broker would hold a Produce for 20 ms.
      if (consumed) await this.commitOffsets(consumed)
      const ends = await this.write(writes)
      if (this.transaction === 'open') await this.finish()
      return ends
    })
  }

  async close(): Promise<void> {
    const abortable = this.transaction === 'open' && this.state !== 'busy'
    this.state = 'spent'
    this.transaction = 'none'
    // A commit that was asked for may yet land, so it is left for the next producer to settle.
    if (abortable) await this.pool.closeAfter(() => this.end('abort'))
    else this.pool.close()
  }

  async takeNewEpoch(): Promise<void> {
    const { identity } = await this.ask(requests.initProducerId(this.identity), ({ code }) =>
      check(code, `start ${this.name}`),
    )
    this.adopt(identity)
  }

  private get name(): string {
    return `a transaction as "${this.identity.transactionalId}"`
  }

  private async exclusively<T>(call: () => Promise<T>): Promise<T> {
    if (this.state === 'busy') throw new WeirError('A producer takes one call at a time.')
    if (this.state === 'spent') throw new WeirError('This producer is closed or has failed. Open another.')
    this.state = 'busy'
    try {
      // The older protocol keeps its epoch, so a delayed request could otherwise land in the next transaction.
      if (this.inDoubt && !this.identity.v2 && this.transaction === 'none') await this.takeNewEpoch()
      const result = await call()
      if (this.state === 'busy') this.state = 'ready'
      return result
    } catch (error) {
      this.state = 'spent'
      throw error
    }
  }

  private async commitOffsets({ member, offsets }: NonNullable<Transaction['consumed']>): Promise<void> {
    const { group } = member
    const action = `commit for group "${group}"`
    if (offsets.length === 0) {
      // Brokers do not check the membership of a commit that has no offsets.
      const verify = ({ errorCode }: { errorCode: number }): void =>
        check(errorCode === CODE.rebalancing ? 0 : errorCode, action)
      return void (await this.ask(heartbeat(member), verify, group))
    }
    this.transaction = 'open'
    if (!this.identity.v2) {
      await this.ask(requests.addOffsetsToTxn(this.identity, group), (code) => check(code, action))
    }
    const request = requests.txnOffsetCommit(this.identity, member, offsets)
    await this.ask(request, (verdicts) => this.checkEach(verdicts, `${action} on`), group)
  }

  private async write(writes: readonly Write[]): Promise<number[]> {
    const { cluster, pool, identity } = this
    const ends = writes.map(() => -1)
    writes.forEach((write, index) => this.queueFor(write).add(write, (end) => (ends[index] = end)))
    const unsent = (): PartitionQueue[] =>
      [...this.queues.values()].filter(({ batches }) => batches.length > 0)
    if (unsent().length === 0) return ends
    this.transaction = 'open'
    const fresh = identity.v2 ? [] : unsent().filter((queue) => !this.announced.has(queue))
    if (fresh.length > 0) {
      await this.ask(requests.addPartitionsToTxn(identity, fresh), (all) => this.checkEach(all, 'write to'))
      for (const queue of fresh) this.announced.add(queue)
    }
    let troubled = this.inDoubt
    await pool.retry(async () => {
      try {
        // If the last commit has lost a marker, an abort of this transaction must not take its records along.
        if (troubled && identity.v2) await this.markers.mend(pool, identity.transactionalId, unsent())
        await cluster.withLeaders(unsent(), (leader, queues) =>
          drain(queues, (batches) => pool.send(leader, produce(identity, batches))),
        )
      } catch (error) {
        troubled ||= !(error instanceof Busy)
        throw error
      }
    })
    return ends
  }

  private async finish(): Promise<void> {
    const doubtedBefore = this.inDoubt
    this.inDoubt = false
    this.transaction = 'committing'
    const identity = await this.end('commit').catch((error: unknown) => {
      if (!(error instanceof Fenced && this.inDoubt)) throw error
      throw new Outage(`The reply to a commit was lost, so its outcome is unknown. ${error.message}`)
    })
    this.transaction = 'none'
    this.inDoubt ||= doubtedBefore
    this.announced.clear()
    if (identity.v2) this.adopt(identity)
  }

  private async end(outcome: 'commit' | 'abort'): Promise<requests.Identity> {
    const request = requests.endTxn(this.identity, outcome)
    return (await this.ask(request, ({ code }) => check(code, `${outcome} ${this.name}`))).identity
  }

  private adopt(identity: requests.Identity): void {
    if (identity.producerId !== this.identity.producerId) this.queues.clear()
    for (const queue of this.queues.values()) queue.nextSequence = 0
    this.identity = identity
    this.inDoubt = false
  }

  /** Asks the coordinator of the transaction, or of a group, until `verify` accepts the reply. */
  private ask<Reply>(
    request: Request<Reply>,
    verify: (reply: Reply) => unknown,
    group?: string,
  ): Promise<Reply> {
    const kind = group === undefined ? 'transaction' : 'group'
    return this.pool.retry(() =>
      this.cluster.withCoordinator(kind, group ?? this.identity.transactionalId, async (coordinator) => {
        try {
          const reply = await this.pool.send(coordinator, request)
          await verify(reply)
          return reply
        } catch (error) {
          if (error instanceof Outage && !(error instanceof Busy)) this.inDoubt = true
          throw error
        }
      }),
    )
  }

  private async checkEach(verdicts: readonly Verdict[], action: string): Promise<void> {
    const refused = verdicts.filter(({ code }) => code !== 0)
    const cause = refused.find(({ code }) => code !== CODE.notAttempted) ?? refused[0]
    if (!cause) return
    if (cause.code === CODE.unknownTopic) {
      // Rejects for good if the topic is really missing, and not just new to this broker.
      this.cluster.forget(cause.topic)
      await this.cluster.leaderOf(cause)
    }
    check(cause.code, `${action} ${nameOf(cause)}`)
  }

  private queueFor(write: Write): PartitionQueue {
    const key = keyOf(write)
    if (!this.queues.has(key)) this.queues.set(key, new PartitionQueue(write.topic, write.partition))
    return this.queues.get(key)!
  }
}
