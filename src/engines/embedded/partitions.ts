import { randomUUID } from 'node:crypto'
import { WeirError } from '../../base/errors.js'
import type {
  Position,
  Slice,
  TopicChange,
  TopicConfig,
  TopicInfo,
  TopicPartition,
  TopicSpec,
  Write,
} from '../../ports/engine.js'
import { OffsetOutOfRange } from '../../ports/engine.js'
import { eachRecord } from '../../ports/read-range.js'
import { BATCH, openBatch, writeInt64 } from '../../records/batch.js'
import type { Entry, Store } from './store.js'

const SLICE_BYTES = 1024 * 1024

export interface Extent {
  readonly end: number
  /** What the last compaction left, and what was written since it began. */
  readonly cleanBytes: number
  readonly dirtyBytes: number
}

/** A batch is found by its last offset, and remembers when it was written. */
type BatchKey = ['batch', topic: string, partition: number, lastOffset: number, writtenAt: number]
export type StoredBatch = Entry<BatchKey>

/** `retention` is the `retention.ms` that it was given, if any. */
type StoredTopic = Omit<TopicInfo, 'retentionMs'> & { readonly retention?: string | undefined }

const DEFAULT_RETENTION = String(7 * 86_400_000)

/** The topics of a store. Every method runs inside the store's `read` or `write`. */
export class Partitions {
  constructor(private readonly store: Store) {}

  describe(name: string): TopicInfo | undefined {
    const stored = this.store.get<StoredTopic>(['topic', name])
    if (!stored) return undefined
    const info = { ...stored, retentionMs: Infinity }
    delete info.retention
    return info
  }

  /** Settings that are not given have Kafka's defaults, but nothing expires. */
  create({ name, partitions, config = {} }: TopicSpec): void {
    if (this.describe(name)) return
    this.store.put(['topic', name], {
      name,
      id: randomUUID(),
      partitions,
      compacted: config['cleanup.policy']?.includes('compact') ?? false,
      expires: false,
      deleteRetentionMs: Number(config['delete.retention.ms'] ?? 86_400_000),
      maxBatchBytes: Number(config['max.message.bytes'] ?? 1_048_588),
      retention: config['retention.ms'],
    } satisfies StoredTopic)
  }

  configOf(name: string): TopicConfig {
    const { compacted, retention = DEFAULT_RETENTION, maxBatchBytes } = this.stored(name)
    return {
      'cleanup.policy': compacted ? 'compact' : 'delete',
      'retention.ms': retention,
      'max.message.bytes': String(maxBatchBytes),
    }
  }

  alter({ name, partitions = 0, config }: TopicChange): void {
    const stored = this.stored(name)
    this.store.put(['topic', name], {
      ...stored,
      partitions: Math.max(stored.partitions, partitions),
      compacted: config['cleanup.policy']?.includes('compact') ?? stored.compacted,
      maxBatchBytes: Number(config['max.message.bytes'] ?? stored.maxBatchBytes),
      retention: config['retention.ms'] ?? stored.retention,
    } satisfies StoredTopic)
  }

  topicOf({ topic, partition }: TopicPartition): StoredTopic {
    const info = this.stored(topic)
    if (partition >= 0 && partition < info.partitions) return info
    throw new WeirError(`The topic ${topic} has ${info.partitions} partitions, so no partition ${partition}.`)
  }

  extent(at: TopicPartition): Extent {
    const extent = this.store.get<Extent>(['extent', at.topic, at.partition])
    if (!extent) this.topicOf(at)
    return extent ?? { end: 0, cleanBytes: 0, dirtyBytes: 0 }
  }

  update(at: TopicPartition, changes: Partial<Extent>): void {
    this.store.put(['extent', at.topic, at.partition], { ...this.extent(at), ...changes })
  }

  /** Returns the new end. */
  append(write: Write): number {
    const { maxBatchBytes } = this.topicOf(write)
    let { end, dirtyBytes } = this.extent(write)
    for (const batch of write.batches) {
      if (batch.length > maxBatchBytes) {
        throw new WeirError(
          `A batch of ${batch.length} bytes is too large for ${write.topic}, whose max.message.bytes is ${maxBatchBytes}.`,
        )
      }
      writeInt64(batch, BATCH.baseOffset, end)
      end += batch.readInt32BE(BATCH.lastOffsetDelta) + 1
      dirtyBytes += batch.length
      this.store.putBytes(['batch', write.topic, write.partition, end - 1, Date.now()], batch)
    }
    this.update(write, { end, dirtyBytes })
    return end
  }

  /** Copies of the batches from an offset on, until they pass `bytes` or reach `end`, which ends a batch. */
  stretch({ topic, partition, offset }: Position, end: number, bytes: number): [StoredBatch[], next: number] {
    const found: StoredBatch[] = []
    const prefix = ['batch', topic, partition]
    for (const batch of this.store.range<BatchKey>([...prefix, offset], [...prefix, end])) {
      found.push(batch)
      if ((bytes -= batch.value.length) <= 0) return [found, batch.key[3] + 1]
    }
    return [found, end]
  }

  slice(from: Position): Slice {
    const { end } = this.extent(from)
    if (from.offset < 0 || from.offset > end) throw new OffsetOutOfRange(from, 0, end)
    const [stored, nextOffset] = this.stretch(from, end, SLICE_BYTES)
    return { batches: stored.map(({ value }) => openBatch(value)), nextOffset, readableEnd: end }
  }

  offsetAt({ topic, partition }: TopicPartition, time: number): number {
    for (let offset = 0; ;) {
      const slice = this.slice({ topic, partition, offset })
      let found: number | undefined
      eachRecord(slice, offset, Infinity, (at) => {
        if (at.timestamp >= time) found ??= at.offset
      })
      offset = slice.nextOffset
      if (found !== undefined || offset === slice.readableEnd) return found ?? offset
    }
  }

  private stored(name: string): StoredTopic {
    const stored = this.store.get<StoredTopic>(['topic', name])
    if (!stored) throw new WeirError(`The topic ${name} does not exist in the embedded engine.`)
    return stored
  }
}
