import { Outage, WeirError } from '../../../base/errors.js'
import {
  type Engine,
  type Following,
  type FollowListener,
  OffsetOutOfRange,
  type Position,
} from '../../../ports/engine.js'
import type { Cluster } from '../cluster.js'
import { CODE, errorOf, nameOf } from '../error-codes.js'
import { HangingWatch } from '../hanging.js'
import { backoffMs } from '../network/pool.js'
import { listOffsets } from '../offsets.js'
import { OutageLog } from '../outage-log.js'
import type { Fetched, FetchFrom } from '../requests/fetch.js'
import { type Address, formatAddress } from '../settings.js'
import { BrokerReader, type Reader } from './broker-reader.js'
import { committedSlice } from './committed-slice.js'

interface Shared {
  readonly cluster: Cluster
  readonly outages: OutageLog
  readerAt(address: Address): BrokerReader
}

export function followOn(cluster: Cluster): Engine['follow'] {
  const brokers = new Map<string, BrokerReader>()
  const shared: Shared = {
    cluster,
    outages: new OutageLog('Reading from Kafka'),
    readerAt(address) {
      const key = formatAddress(address)
      if (!brokers.has(key)) brokers.set(key, new BrokerReader(address, cluster.pool))
      return brokers.get(key)!
    },
  }
  return (from, listener) => new Follower(shared, from, listener)
}

/** Follows one partition from leader to leader. */
class Follower implements Following, Reader {
  progress: Reader['progress'] = 'new'

  private position: Position
  /** Undefined while there is no known leader. Answers to anything else are out of date. */
  private next: FetchFrom | undefined
  private broker: BrokerReader | undefined
  /** Fixed by the first answer: offsets mean nothing in a later topic of the same name. */
  private topicId: string | undefined
  private paused = false
  private stopped = false
  private failures = 0
  private readonly hanging = new HangingWatch()

  constructor(
    private readonly shared: Shared,
    { topic, partition, offset }: Position,
    private readonly listener: FollowListener,
  ) {
    this.position = { topic, partition, offset }
    this.continueAfter(Promise.resolve())
  }

  get wanted(): FetchFrom | undefined {
    return this.paused ? undefined : this.next
  }

  pause(): void {
    this.paused = true
  }

  resume(): void {
    if (this.paused) this.broker?.wake()
    this.paused = false
  }

  stop(): void {
    this.stopped = true
    this.detach()
    this.shared.outages.forget(this)
  }

  receive(from: FetchFrom, answer: Fetched): boolean {
    if (from !== this.next || this.ended) return false
    try {
      if (answer.code === 0) return this.deliver(from, answer)
      if (answer.code !== CODE.offsetOutOfRange) throw errorOf(answer.code, `read ${nameOf(this.position)}`)
      this.continueAfter(this.explainRange())
    } catch (error) {
      this.recover(error as Error)
    }
    return false
  }

  fail(from: FetchFrom, error: Error): void {
    if (from === this.next) this.recover(error)
  }

  private get ended(): boolean {
    return this.stopped || this.shared.cluster.pool.closed
  }

  private deliver(from: FetchFrom, answer: Fetched): boolean {
    const slice = committedSlice(this.position, answer)
    const { nextOffset: offset } = slice
    const moved = offset > from.offset
    const first = this.progress === 'new'
    this.progress = offset < slice.readableEnd ? 'behind' : 'tailing'
    this.topicId = from.topicId
    this.failures = 0
    this.shared.outages.worked(this)
    if (offset >= answer.stableEnd && offset < answer.end)
      this.hanging.readWaits(this.position, answer.stableEnd)
    if (moved) {
      this.position = { ...this.position, offset }
      this.next = { ...from, offset }
    }
    try {
      if (moved || first) this.listener.slice(slice)
    } catch (error) {
      // Not to be retried, even if it is an outage: the listener would miss this slice.
      this.end(error as Error)
    }
    return moved || this.progress === 'tailing'
  }

  /** A new leader can refuse an offset for a moment, so its refusal alone does not end the following. */
  private async explainRange(): Promise<never> {
    const { position } = this
    const [start] = await listOffsets(this.shared.cluster, [position], 'start')
    const [end] = await listOffsets(this.shared.cluster, [position], 'end')
    if (position.offset < start! || position.offset > end!) throw new OffsetOutOfRange(position, start!, end!)
    throw errorOf(CODE.notLeader, `read ${nameOf(position)}`)
  }

  private recover(error: Error): void {
    if (this.ended || !(error instanceof Outage)) return this.end(error)
    const { cluster, outages } = this.shared
    outages.failed(this, error)
    cluster.forget(this.position.topic)
    this.continueAfter(cluster.pool.pause(backoffMs(6 + this.failures++)))
  }

  private continueAfter(delay: Promise<void>): void {
    this.detach()
    delay.then(() => this.attach()).catch((error: Error) => this.recover(error))
  }

  private async attach(): Promise<void> {
    if (this.ended) return
    const { topic, partition, offset } = this.position
    const { address, epoch, topicId } = await this.shared.cluster.leaderOf(this.position)
    if (this.ended) return
    if (topicId !== (this.topicId ?? topicId)) {
      throw new WeirError(`Topic "${topic}" was deleted and created again while it was being read.`)
    }
    this.next = { topicId, partition, leaderEpoch: epoch, offset }
    this.broker = this.shared.readerAt(address)
    this.broker.add(this)
  }

  private detach(): void {
    this.broker?.remove(this)
    this.broker = this.next = undefined
  }

  private end(error: Error): void {
    const { ended } = this
    this.stop()
    if (!ended) this.listener.error(error)
  }
}
