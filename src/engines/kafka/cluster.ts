import { Outage, WeirError } from '../../base/errors.js'
import type { TopicPartition } from '../../ports/engine.js'
import { allDone, Busy, check, CODE, errorOf, gravest, nameOf } from './error-codes.js'
import type { Request } from './network/kafkajs.js'
import type { Pool } from './network/pool.js'
import { type CoordinatorKind, findCoordinator } from './requests/admin.js'
import { type Metadata, metadata } from './requests/metadata.js'
import { type Address, formatAddress } from './settings.js'

/** How long one broker may take before the next is asked as well. */
const HEAD_START_MS = 300
/** Brokers learn of a new topic one by one, so "missing" is believed only after this long. */
const NEWS_DELAY_MS = 600

export interface Leader {
  readonly address: Address
  readonly epoch: number
  readonly topicId: string
}

/** Knows which broker to ask. What it knows is kept until a request to that broker fails. */
export class Cluster {
  private candidates: readonly Address[]
  private readonly topics = new Map<string, Promise<Metadata>>()
  private readonly coordinators = new Map<string, Address>()

  constructor(
    readonly pool: Pool,
    private readonly seeds: readonly Address[],
  ) {
    this.candidates = seeds
  }

  /** Asks whichever broker answers first, starting with the one that did last time. */
  askAny<Reply>(request: Request<Reply>): Promise<Reply> {
    const { candidates } = this
    const errors: Error[] = []
    let asked = 0
    let answered = false
    let timer: NodeJS.Timeout | undefined
    return new Promise<Reply>((resolve, reject) => {
      const askNext = (): void => {
        clearTimeout(timer)
        const address = candidates[asked++]
        if (!address) return
        timer = setTimeout(askNext, HEAD_START_MS)
        this.pool.send(address, request).then(
          (reply) => {
            if (!answered) this.candidates = distinct([address, ...this.candidates])
            answered = true
            resolve(reply)
          },
          (error: Error) => {
            if (errors.push(error) === candidates.length) reject(gravest(errors))
            else if (!answered) askNext()
          },
        )
      }
      askNext()
    }).finally(() => clearTimeout(timer))
  }

  async describe(topics: readonly string[]): Promise<Metadata> {
    const found = await this.askAny(metadata(topics))
    if (found.brokers.size === 0) throw new Outage('The Kafka cluster is still starting: it lists no broker.')
    this.candidates = distinct([this.candidates[0]!, ...found.brokers.values(), ...this.seeds])
    return found
  }

  async leaderOf(at: TopicPartition): Promise<Leader> {
    const action = `find ${nameOf(at)}`
    for (let deadline; ; await this.pool.pause(50)) {
      const lookup = this.topics.get(at.topic) ?? this.describe([at.topic])
      this.topics.set(at.topic, lookup)
      try {
        const { brokers, topics } = await lookup
        const { code, id, partitions } = topics[0]!
        if (code !== CODE.unknownTopic) check(code, action)
        const partition = partitions[at.partition]
        const address = partition && brokers.get(partition.leader)
        if (address) return { address, epoch: partition.epoch, topicId: id }
        if (partition) throw errorOf(CODE.noLeader, action)
        deadline ??= performance.now() + NEWS_DELAY_MS
        if (performance.now() >= deadline) throw missing(at, partitions.length)
      } catch (error) {
        this.forget(at.topic, lookup)
        throw error
      }
      this.forget(at.topic, lookup)
    }
  }

  forget(topic: string, lookup = this.topics.get(topic)): void {
    if (this.topics.get(topic) === lookup) this.topics.delete(topic)
  }

  /** Runs `work` for each leader's share of the partitions, side by side. */
  async withLeaders<P extends TopicPartition, T>(
    partitions: readonly P[],
    work: (leader: Address, share: P[]) => Promise<T>,
  ): Promise<T[]> {
    const routes = await allDone(partitions.map(async (at) => ({ at, ...(await this.leaderOf(at)) })))
    const shares = Map.groupBy(routes, ({ address }) => formatAddress(address))
    return allDone(
      [...shares.values()].map(async (routed) => {
        const share = routed.map(({ at }) => at)
        try {
          return await work(routed[0]!.address, share)
        } catch (error) {
          if (!(error instanceof Busy)) for (const { topic } of share) this.forget(topic)
          throw error
        }
      }),
    )
  }

  async withCoordinator<T>(kind: CoordinatorKind, id: string, work: (at: Address) => Promise<T>): Promise<T> {
    const key = `${kind} "${id}"`
    let address = this.coordinators.get(key)
    if (!address) {
      const { errorCode, errorMessage, coordinator } = await this.askAny(findCoordinator(kind, id))
      check(errorCode, `find the coordinator of ${key}`, errorMessage)
      this.coordinators.set(key, (address = coordinator))
    }
    try {
      return await work(address)
    } catch (error) {
      if (error instanceof Outage && !(error instanceof Busy)) this.coordinators.delete(key)
      throw error
    }
  }
}

function distinct(addresses: readonly Address[]): Address[] {
  return [...new Map(addresses.map((address) => [formatAddress(address), address])).values()]
}

function missing({ topic, partition }: TopicPartition, partitions: number): WeirError {
  return new WeirError(
    partitions === 0
      ? `Topic "${topic}" does not exist. Create it, or check its name and that WEIR_BROKERS names the right cluster.`
      : `Topic "${topic}" has no partition ${partition}: it has ${partitions}, numbered from 0.`,
  )
}
