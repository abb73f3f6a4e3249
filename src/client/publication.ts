import { randomUUID } from 'node:crypto'
import type { Codec } from '../codecs/codec.js'
import { BadRecord, messageOf, WeirError } from '../base/errors.js'
import type { Channel } from '../declarations/topic.js'
import { Fenced, type Engine, type TopicInfo } from '../ports/engine.js'
import { requireTopics, type Services } from '../project/services.js'
import { BATCH_OVERHEAD, BatchWriter, writeBody } from '../records/batch-writer.js'
import { ByteWriter } from '../records/byte-writer.js'
import { partitionOf } from '../records/partitioner.js'
import { recordOf, type Outgoing } from '../runtime/outgoing.js'
import type { Archived } from './archived.js'
import { restored } from './restored.js'
import { Spool } from './spool.js'

/** Small enough to commit well inside a transaction's 10 s, even over a slow link. */
export const TRANSACTION_BYTES = 4 * 1024 * 1024

export const NOTHING_PUBLISHED = 'Nothing was published.'

/** Its message ends with which records were published. */
export class Unfinished extends WeirError {}

/** The records of one transaction: a run of the input, which starts at `line`, if it has lines. */
interface Parcel {
  readonly line: number | undefined
  readonly count: number
  readonly writes: readonly { partition: number; batches: (() => Buffer)[] }[]
}

/** Records for one topic, checked and encoded as they are added. None goes out before `send`. */
export class Publication {
  private readonly spool = new Spool()
  private readonly parcels: Parcel[] = []
  private readonly body = new ByteWriter()
  private writers = new Map<number, BatchWriter>()
  private open = { line: undefined as number | undefined, count: 0, bytes: 0 }
  private committed = 0
  /** Whether the next parcel's commit has been asked for, and not answered. */
  private inDoubt = false
  /** The earliest timestamp among the records. */
  oldest = Infinity

  static async open(services: Services, channel: Channel, createTopic: boolean): Promise<Publication> {
    const topics = await requireTopics(services, [channel], createTopic)
    const codec = services.codecs.of(channel)
    await codec.prepareToWrite()
    return new Publication(services.engine, channel, topics.get(channel.name)!, codec)
  }

  constructor(
    private readonly engine: Engine,
    private readonly channel: Channel,
    readonly topic: TopicInfo,
    private readonly codec: Codec<unknown>,
  ) {}

  /** Throws a `BadRecord`, and adds nothing, if the record cannot be published. May throw `Pending`. */
  add(given: Outgoing | Archived, line?: number): void {
    const { body, topic } = this
    const record =
      'offset' in given
        ? restored(this.channel, this.codec, given, Date.now())
        : recordOf(this.channel, this.codec, given, Date.now())
    body.length = 0
    writeBody(body, record)
    checkFits(topic, body.length)
    if (this.open.bytes >= TRANSACTION_BYTES) this.seal((batch) => this.spool.keep(batch))
    // Records without a key stay in order with those that they shared a partition with.
    const partition = record.key?.length
      ? partitionOf(record.key, topic.partitions)
      : Math.abs((given as Archived).partition) % topic.partitions
    this.oldest = Math.min(this.oldest, record.timestamp)
    let writer = this.writers.get(partition)
    if (!writer) this.writers.set(partition, (writer = new BatchWriter(topic.maxBatchBytes)))
    writer.begin(record.timestamp, body.length).copy(body.view, 0, body.length)
    if (this.open.count++ === 0) this.open.line = line
    this.open.bytes += body.length
  }

  /** Commits the records in order, and resolves with their number. A signal stops it between transactions. */
  async send(signal?: AbortSignal): Promise<number> {
    this.seal((batch) => () => batch)
    const { parcels } = this
    if (parcels.length === 0) return 0
    // An id of its own, so that two publishers never fence each other.
    const producer = await this.engine.openProducer(`weir.publish.${randomUUID()}`)
    try {
      for (const parcel of parcels) {
        const writes = parcel.writes.map(({ partition, batches }) => ({
          topic: this.topic.name,
          partition,
          batches: batches.map((load) => load()),
        }))
        // Apart from the commit, so that a broker which is lost before that leaves no doubt.
        await producer.send(writes)
        signal?.throwIfAborted()
        this.inDoubt = true
        await producer.commit({ writes: [] })
        this.inDoubt = false
        this.committed++
      }
      return this.published
    } catch (error) {
      if (error instanceof Fenced) this.inDoubt = false
      throw new Unfinished(`${messageOf(error)}\n${this.outcome()}`, { cause: error })
    } finally {
      await producer.close()
    }
  }

  get published(): number {
    return countOf(this.parcels.slice(0, this.committed))
  }

  /** Says which records are published, as of now. */
  outcome(): string {
    const { parcels, committed, inDoubt } = this
    return committed === 0 && !inDoubt ? NOTHING_PUBLISHED : outcome(parcels, committed, Number(inDoubt))
  }

  close(): void {
    this.spool.close()
  }

  private seal(keep: (batch: Buffer) => () => Buffer): void {
    if (this.open.count === 0) return
    const writes = [...this.writers].map(([partition, writer]) => ({
      partition,
      batches: writer.finish().map(keep),
    }))
    this.parcels.push({ ...this.open, writes })
    this.writers = new Map()
    this.open = { line: 0, count: 0, bytes: 0 }
  }
}

export function checkFits(topic: TopicInfo, bodyBytes: number): void {
  if (bodyBytes + BATCH_OVERHEAD > topic.maxBatchBytes) {
    throw new BadRecord(
      `the record takes ${bodyBytes + BATCH_OVERHEAD} bytes, and the topic's max.message.bytes is ${topic.maxBatchBytes}`,
    )
  }
}

function countOf(parcels: readonly Parcel[]): number {
  return parcels.reduce((sum, parcel) => sum + parcel.count, 0)
}

function outcome(parcels: readonly Parcel[], done: number, unknown: number): string {
  const run = (from: number, to: number, fate: string): string[] => {
    if (from === to) return []
    const [first, last] = [countOf(parcels.slice(0, from)) + 1, countOf(parcels.slice(0, to))]
    const { line } = parcels[from]!
    return [`Records ${first} to ${last}${line === undefined ? '' : ` (from line ${line})`} ${fate}.`]
  }
  return [
    ...run(0, done, 'were published'),
    ...run(done, done + unknown, 'were either all published or none was: `weir read` shows which'),
    ...run(done + unknown, parcels.length, 'were not published'),
  ].join('\n')
}
