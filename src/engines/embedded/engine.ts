import type {
  Engine,
  Following,
  FollowListener,
  GroupMember,
  GroupOptions,
  MemberInfo,
  Position,
  Producer,
  TopicChange,
  TopicConfig,
  TopicInfo,
  TopicPartition,
  TopicSpec,
  Write,
} from '../../ports/engine.js'
import { Compactor } from './compactor.js'
import { Followers } from './followers.js'
import { EmbeddedMember, membersOf } from './member.js'
import { Partitions } from './partitions.js'
import { EmbeddedProducer, nextEpoch } from './producer.js'
import { promised, type Store } from './store.js'

export class EmbeddedEngine implements Engine {
  readonly clusterId: string
  private readonly partitions: Partitions
  private readonly followers: Followers
  private readonly compactor: Compactor
  private readonly members: GroupMember[] = []
  private closing: Promise<void> | undefined

  constructor(private readonly store: Store) {
    this.clusterId = store.clusterId
    this.partitions = new Partitions(store)
    this.followers = new Followers(store, this.partitions)
    this.compactor = new Compactor(store, this.partitions)
  }

  listTopics(): Promise<string[]> {
    return this.read(() =>
      Array.from(
        this.store.range<['topic', string]>(['topic', ''], ['topic', '\uffff']),
        ({ key }) => key[1],
      ),
    )
  }

  describeTopics(names: readonly string[]): Promise<Map<string, TopicInfo>> {
    return this.read(() => {
      const found = names.flatMap((name) => this.partitions.describe(name) ?? [])
      return new Map(found.map((info) => [info.name, info]))
    })
  }

  createTopics(specs: readonly TopicSpec[]): Promise<void> {
    return this.store.write(() => specs.forEach((spec) => this.partitions.create(spec)))
  }

  topicConfigs(names: readonly string[]): Promise<Map<string, TopicConfig>> {
    return this.read(() => new Map(names.map((name) => [name, this.partitions.configOf(name)])))
  }

  alterTopic(change: TopicChange): Promise<void> {
    return this.store.write(() => this.partitions.alter(change))
  }

  listOffsets(partitions: readonly TopicPartition[], at: 'start' | 'end' | number): Promise<number[]> {
    return this.read(() =>
      partitions.map((partition) => {
        const { end } = this.partitions.extent(partition)
        return at === 'start' ? 0 : at === 'end' ? end : this.partitions.offsetAt(partition, at)
      }),
    )
  }

  /** Always stable, since offsets reach the store only with their commit. */
  committedOffsets(group: string, partitions: readonly TopicPartition[]): Promise<(number | undefined)[]> {
    return this.read(() =>
      partitions.map(({ topic, partition }) => this.store.get<number>(['offset', group, topic, partition])),
    )
  }

  committedNotes(group: string, partitions: readonly TopicPartition[]): Promise<string[]> {
    return this.read(() =>
      partitions.map(
        ({ topic, partition }) => this.store.get<string>(['note', group, topic, partition]) ?? '',
      ),
    )
  }

  describeGroup(group: string): Promise<MemberInfo[]> {
    return this.read(() => membersOf(this.store, group))
  }

  follow(from: Position, listener: FollowListener): Following {
    const following = this.followers.add(from, listener)
    if (this.closing) following.stop()
    return following
  }

  async openProducer(transactionalId: string): Promise<Producer> {
    const committed = (writes: readonly Write[]): void => {
      if (this.closing) return
      this.followers.wake()
      this.store.read(() => writes.forEach((write) => this.compactor.consider(write)))
    }
    const epoch = await nextEpoch(this.store, transactionalId)
    return new EmbeddedProducer(this.store, this.partitions, transactionalId, epoch, committed)
  }

  /** A transaction here is stored whole when it commits, so no reader ever waits for one. */
  eachOpenTransaction(): Promise<void> {
    return Promise.resolve()
  }

  endHangingTransactions(): Promise<void> {
    return Promise.resolve()
  }

  joinGroup(options: GroupOptions): GroupMember {
    const member = new EmbeddedMember(this.store, options)
    this.members.push(member)
    return member
  }

  close(): Promise<void> {
    this.followers.stop()
    this.closing ??= Promise.all([
      ...this.members.map((member) => member.leave()),
      this.compactor.finish(),
    ]).then(() => this.store.close())
    return this.closing
  }

  private read<T>(look: () => T): Promise<T> {
    return promised(() => this.store.read(look))
  }
}
