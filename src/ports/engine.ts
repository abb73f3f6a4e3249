import { WeirError } from '../base/errors.js'
import type { RecordBatch } from '../records/batch.js'

export interface TopicPartition {
  readonly topic: string
  readonly partition: number
}

export interface Position extends TopicPartition {
  readonly offset: number
}

export interface NotedPosition extends Position {
  /** Short text that other members can read. */
  readonly note?: string
}

/**
 * The log that Weir runs on. Each thread opens its own.
 *
 * Calls ride out leader changes and lost connections for a few seconds, then reject with an `Outage`. What
 * waiting cannot mend (a missing topic or permission, say) rejects at once with another `WeirError`.
 */
export interface Engine {
  readonly clusterId: string

  /** The names of all the topics that this user may see, in no order. Costly on a large cluster. */
  listTopics(): Promise<string[]>
  /** Fresh descriptions of those topics that exist. Never creates one. */
  describeTopics(names: readonly string[]): Promise<Map<string, TopicInfo>>
  /** Creates the missing ones, replicated as far as the cluster allows up to 3, and waits until they work. */
  createTopics(specs: readonly TopicSpec[]): Promise<void>
  /** The `ALTERABLE_SETTINGS` in force for topics that exist. */
  topicConfigs(names: readonly string[]): Promise<Map<string, TopicConfig>>
  /** Sets the settings given and leaves the others, adds partitions up to the count given, and waits for both. */
  alterTopic(change: TopicChange): Promise<void>

  /**
   * One offset for each partition, in order. `'end'` is the high watermark, which counts open transactions.
   * A time gives the first record at or after it, or the end if there is none.
   */
  listOffsets(partitions: readonly TopicPartition[], at: 'start' | 'end' | number): Promise<number[]>
  /**
   * A group's offset for each partition, in order. With `stable`, waits for as long as an open transaction
   * holds one of them, or until the signal aborts; without, answers at once with the last committed ones.
   */
  committedOffsets(
    group: string,
    partitions: readonly TopicPartition[],
    options?: { readonly stable?: boolean; readonly signal?: AbortSignal },
  ): Promise<(number | undefined)[]>

  /** The note that was last committed with each partition's offset, or ''. Answers at once. */
  committedNotes(group: string, partitions: readonly TopicPartition[]): Promise<string[]>

  /** Who is in a group now, without joining it. A member that died is listed until its session ends. */
  describeGroup(group: string): Promise<MemberInfo[]>

  /** Delivers a partition's committed records from an offset on, through any outage, until stopped. */
  follow(from: Position, listener: FollowListener): Following

  /**
   * Fences every earlier producer with this id, and settles the transaction that it left open. An id that is used
   * more than once needs `reach`: all that an earlier producer may have written to.
   */
  openProducer(transactionalId: string, reach?: Reach): Promise<Producer>
  /** Ends, as their coordinators did, those of Weir's transactions that a broker has left open here. */
  endHangingTransactions(reach: Reach): Promise<void>
  /** Visits the id of each transaction that readers have to wait for. Rejects only once it has visited all it can. */
  eachOpenTransaction(visit: (transactionalId: string) => Promise<void>): Promise<void>
  joinGroup(options: GroupOptions): GroupMember

  /** Ends polls and connections at once, and leaves nothing that keeps the process alive. */
  close(): Promise<void>
}

export interface Reach {
  readonly topics: readonly string[]
  /** Stands for its offsets. */
  readonly group?: string
}

/** Kafka's topic settings, such as `cleanup.policy`. */
export type TopicConfig = Readonly<Record<string, string>>

export const ALTERABLE_SETTINGS = ['cleanup.policy', 'retention.ms', 'max.message.bytes'] as const

export interface TopicChange {
  readonly name: string
  readonly partitions?: number | undefined
  readonly config: TopicConfig
}

export interface TopicSpec {
  readonly name: string
  readonly partitions: number
  readonly config?: TopicConfig
}

export interface TopicInfo {
  readonly name: string
  /** Differs between two topics that had the same name. */
  readonly id: string
  readonly partitions: number
  readonly compacted: boolean
  /** Whether retention removes old records: false for a topic that is only compacted, or kept for ever. */
  readonly expires: boolean
  /** The age at which it does so, or Infinity. */
  readonly retentionMs: number
  readonly deleteRetentionMs: number
  readonly maxBatchBytes: number
}

/** Tells a topic from others of its name, on this cluster or another. */
export function identityOf({ clusterId }: Engine, { id }: TopicInfo): string {
  return `${clusterId}/${id}`
}

/** The next stretch of a partition. */
export interface Slice {
  /** The first batch may begin with records before the offset asked for. */
  readonly batches: readonly RecordBatch[]
  /** Where reading goes on: past markers, aborted batches and gaps too. */
  readonly nextOffset: number
  /** The last stable offset: nothing more can be read for now once `nextOffset` has reached it. */
  readonly readableEnd: number
}

export interface FollowListener {
  /** Called promptly once, even with nothing to read, and then whenever `nextOffset` moves. */
  slice(slice: Slice): void
  /** Ends the following: an `OffsetOutOfRange`, a corrupt batch, a deleted topic. */
  error(error: Error): void
}

export interface Following {
  /** Asks for no more. A slice that is already on its way may still arrive. */
  pause(): void
  resume(): void
  /** The listener is not called after this. */
  stop(): void
}

export interface Write extends TopicPartition {
  /** From `BatchWriter.finish`. The engine may change their headers in place. */
  readonly batches: readonly Buffer[]
}

export interface Transaction {
  readonly writes: readonly Write[]
  /** The input that these writes come from. They commit only while `member` is current. */
  readonly consumed?: { readonly member: Membership; readonly offsets: readonly NotedPosition[] }
}

/** One call at a time. After any rejection the producer is spent: close it and open another. */
export interface Producer {
  /** Adds writes to the open transaction, starting one if need be. They stay unseen until `commit`. */
  send(writes: readonly Write[]): Promise<void>
  /**
   * Commits everything sent and everything given here, or none of it. Resolves with the offset that follows
   * the last record of each write given here. After `Fenced` nothing was committed; after another rejection
   * the outcome is unknown until `openProducer` has settled it.
   */
  commit(transaction: Transaction): Promise<number[]>
  /** Aborts what was sent and not committed, if it can. Never rejects. */
  close(): Promise<void>
}

/** Plain data, so that it can be passed to another thread. */
export interface Membership {
  readonly group: string
  readonly generation: number
  readonly memberId: string
  readonly instanceId: string
}

export interface MemberInfo extends Pick<Membership, 'memberId' | 'instanceId'> {
  /** A name or an address, as the engine sees it. */
  readonly host: string
  /** Empty while the group rebalances. */
  readonly partitions: readonly TopicPartition[]
}

export interface Candidate {
  readonly memberId: string
  readonly topics: readonly string[]
  readonly userData: Buffer
}

export interface GroupOptions {
  readonly group: string
  /** A member that joins with the id of an earlier one replaces it, without waiting out its session. */
  readonly instanceId: string
  readonly topics: readonly string[]
  readonly sessionTimeoutMs: number
  /** Asked at every join, and shown to the leader. */
  userData(): Buffer
  /** Runs on the leader. Gives each member's partitions, by member id. */
  assign(candidates: readonly Candidate[]): Map<string, TopicPartition[]>
  /** A generation has begun. */
  assigned(member: Membership, partitions: readonly TopicPartition[]): void
  /**
   * Awaited before the member joins again, while heartbeats go on. Unless the membership was `lost`, commits
   * still work until it resolves.
   */
  revoked(lost: boolean): Promise<void>
  /** The member has ended for a reason that joining again cannot mend. Outages never end it. */
  failed(error: Error): void
}

export interface GroupMember {
  /** Goes through `revoked` and joins again, which rebalances the group. */
  rejoin(): void
  /** Leaves at once, without `revoked`, so that others need not wait out the session. Never rejects. */
  leave(): Promise<void>
}

/** The generation is over, or the producer was replaced or timed out. */
export class Fenced extends WeirError {
  override readonly name = 'Fenced'
}

/** The topic takes no record with such a timestamp. */
export class TimestampRefused extends WeirError {
  override readonly name = 'TimestampRefused'
}

export class OffsetOutOfRange extends WeirError {
  override readonly name = 'OffsetOutOfRange'

  constructor(
    readonly position: Position,
    readonly logStart: number,
    readonly logEnd: number,
  ) {
    super(
      `Offset ${position.offset} of ${position.topic} partition ${position.partition} is not in the log, ` +
        `which now runs from ${logStart} to ${logEnd}.`,
    )
  }
}

export function placesIn({ name: topic, partitions }: TopicInfo): TopicPartition[] {
  return Array.from({ length: partitions }, (_, partition) => ({ topic, partition }))
}
