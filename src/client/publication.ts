import { randomUUID } from 'node:crypto'
import type { Codec } from '../avro/codec.js'
import { BadRecord, messageOf, WeirError } from '../base/errors.js'
import { checkedKey } from '../declarations/keys.js'
import type { Channel } from '../declarations/topic.js'
import { Fenced, type Engine, type TopicInfo } from '../ports/engine.js'
import type { Project } from '../project/project.js'
import { requireTopics, type Services } from '../project/services.js'
import { BATCH_OVERHEAD, BatchWriter, writeBody } from '../records/batch-writer.js'
import { ByteWriter } from '../records/byte-writer.js'
import { murmur2, partitionOfHash } from '../records/partitioner.js'
import type { Header } from '../records/record.js'
import { Spool } from './spool.js'

/** Small enough to commit well inside a transaction's 10 s, even over a slow link. */
const TRANSACTION_BYTES = 4 * 1024 * 1024

export interface Outgoing {
  /** Default: the value's key field. */
  readonly key?: unknown
  /** Null deletes a table's row. */
  readonly value: unknown
  readonly timestamp?: number | undefined
  readonly headers?: readonly Header[]
}

/** The records of one transaction: a run of the input, which starts at `line`. */
interface Parcel {
  readonly line: number
  readonly count: number
  readonly writes: readonly { partition: number; batches: (() => Buffer)[] }[]
}

/** A job keeps its table's rows as its state, and would never learn of one that came from outside. */
export function refuseOwnedTable(project: Project, channel: Channel): void {
  const owner = project.ownerOf(channel)
  if (owner === undefined) return
  throw new WeirError(
    `Only the job ${owner} may write the table ${channel.name}. Publish an event to one of its inputs instead.`,
  )
}

/** Records for one topic, checked and encoded as they are added. None goes out before `send`. */
export class Publication {
  private readonly spool = new Spool()
  private readonly parcels: Parcel[] = []
  private readonly value = new ByteWriter()
  private readonly body = new ByteWriter()
  private writers = new Map<number, BatchWriter>()
  private open = { line: 0, count: 0, bytes: 0 }

  static async open(services: Services, channel: Channel, createTopic: boolean): Promise<Publication> {
    const topics = await requireTopics(services, [channel], createTopic)
    const codec = services.codecs.of(channel)
    await codec.prepareToWrite()
    return new Publication(services.engine, channel, topics.get(channel.name)!, codec)
  }

  constructor(
    private readonly engine: Engine,
    private readonly channel: Channel,
    private readonly topic: TopicInfo,
    private readonly codec: Codec<unknown>,
  ) {}

  /** Throws a `BadRecord`, and adds nothing, if the record cannot be published. */
  add(record: Outgoing, line: number): void {
    const { body, topic } = this
    const value = this.encode(record.value)
    const key = Buffer.from(this.keyOf(record))
    if (key[0] === 0) throw new BadRecord('the key starts with a zero byte, so it would be read as Avro')
    body.length = 0
    writeBody(body, { key, value, headers: record.headers ?? [] })
    if (body.length + BATCH_OVERHEAD > topic.maxBatchBytes) {
      throw new BadRecord(
        `the record takes ${body.length + BATCH_OVERHEAD} bytes, and the topic's max.message.bytes is ${topic.maxBatchBytes}`,
      )
    }
    if (this.open.bytes >= TRANSACTION_BYTES) this.seal((batch) => this.spool.keep(batch))
    const partition = partitionOfHash(murmur2(key), topic.partitions)
    let writer = this.writers.get(partition)
    if (!writer) this.writers.set(partition, (writer = new BatchWriter(topic.maxBatchBytes)))
    writer.begin(record.timestamp ?? Date.now(), body.length).copy(body.view, 0, body.length)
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
    let done = 0
    let committing = false
    try {
      for (const parcel of parcels) {
        if (signal?.aborted) throw new WeirError('Interrupted.')
        const writes = parcel.writes.map(({ partition, batches }) => ({
          topic: this.topic.name,
          partition,
          batches: batches.map((load) => load()),
        }))
        committing = true
        await producer.commit({ writes })
        committing = false
        done++
      }
      return countOf(parcels)
    } catch (error) {
      const unknown = committing && !(error instanceof Fenced) ? 1 : 0
      throw new WeirError(`${messageOf(error)}\n${outcome(parcels, done, unknown)}`, { cause: error })
    } finally {
      await producer.close()
    }
  }

  close(): void {
    this.spool.close()
  }

  private encode(value: unknown): Buffer | null {
    if (value === null) {
      if (this.channel.kind === 'table') return null
      throw new BadRecord(`a null value deletes a table's row, but ${this.channel.name} is a topic`)
    }
    this.value.length = 0
    this.codec.encode(value, this.value)
    return this.value.written()
  }

  private keyOf({ key, value }: Outgoing): string {
    if ((key !== undefined && key !== null) || value === null) return checkedKey('"key"', key)
    const { kind, name, fields } = this.channel
    if (fields.key)
      return checkedKey(`the key field "${fields.key}"`, (value as Record<string, unknown>)[fields.key])
    throw new BadRecord(
      `${name} has no key field. Name one, as in ${kind}('${name}', …, { key: 'id' }), or give { "key": …, "value": … }`,
    )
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

function countOf(parcels: readonly Parcel[]): number {
  return parcels.reduce((sum, parcel) => sum + parcel.count, 0)
}

function outcome(parcels: readonly Parcel[], done: number, unknown: number): string {
  const run = (from: number, to: number, fate: string): string[] => {
    if (from === to) return []
    const [first, last] = [countOf(parcels.slice(0, from)) + 1, countOf(parcels.slice(0, to))]
    return [`Records ${first} to ${last} (from line ${parcels[from]!.line}) ${fate}.`]
  }
  return [
    ...run(0, done, 'were published'),
    ...run(done, done + unknown, 'were either all published or none was: `weir read` shows which'),
    ...run(done + unknown, parcels.length, 'were not published'),
  ].join('\n')
}
