import { Pending } from '../base/errors.js'
import type { Channel } from '../declarations/topic.js'
import type { Registry } from '../ports/registry.js'
import type { ByteWriter } from '../records/byte-writer.js'
import type { AvroFormat } from './avro.js'
import type { Format, Reading } from './format.js'
import { formatOf, subjectsOf } from './formats.js'
import { avroKeys, integerKeys, textKeys, type Keys } from './keys.js'
import { enlist, type Subject } from './subjects.js'
import { WriterSchemas } from './writer-schemas.js'

export interface Encoder {
  /** Validates and appends the value, or leaves `out` as it was. */
  encode(value: unknown, out: ByteWriter): void
  encodeKey(key: string): Buffer
}

/** Reads and writes the keys and values of one topic or table. Encoding throws `Pending` until it is prepared. */
export class Codec<T> implements Encoder {
  readonly subjects: readonly Subject[]
  readonly keys: Keys
  /** One for each subject, once it is prepared. */
  ids: readonly number[] | undefined
  private readonly format: Format
  private readonly reading: Reading
  private preparing: Promise<void> | undefined = undefined

  constructor(
    channel: Channel,
    registry: Registry,
    writers: WriterSchemas,
    plainKeys: Keys,
    private readonly idOf: (subject: Subject) => Promise<number>,
  ) {
    const { schema, keyFormat } = channel
    this.format = formatOf(schema)
    this.subjects = subjectsOf(channel)
    if (registry.absent && this.subjects.length > 0) throw registry.absent(channel.name)
    this.ids = this.subjects.length === 0 ? [] : undefined
    this.reading = this.format.reading(writers)
    if (typeof keyFormat !== 'string') this.keys = avroKeys(formatOf(keyFormat) as AvroFormat, writers)
    else this.keys = keyFormat === 'string' ? plainKeys : integerKeys(keyFormat)
  }

  /** Reads through the channel's own schema, whichever version wrote the record. May throw `Pending`. */
  decode(bytes: Buffer, start: number, end: number): T {
    return this.reading.decode(bytes, start, end) as T
  }

  /** Whether `decode` keeps all of a record that it has decoded. */
  readsWhole(bytes: Buffer, start: number, end: number): boolean {
    return this.reading.readsWhole(bytes, start, end)
  }

  /** Finds the ids of its schemas, and registers those whose subjects are new. */
  prepareToWrite(): Promise<void> {
    return (this.preparing ??= this.findIds().catch((error: unknown) => {
      this.preparing = undefined
      throw error
    }))
  }

  encode(value: unknown, out: ByteWriter): void {
    this.format.write(value, out, this.preparedIds())
  }

  encodeKey(key: string): Buffer {
    return this.keys.encode(key, this.preparedIds().at(-1)!)
  }

  /** Needs no registry: in place of a schema's id, it writes the schema's place in `subjects`. */
  drafting(): Encoder {
    const places = this.subjects.map((_, place) => place)
    return {
      encode: (value, out) => this.format.write(value, out, places),
      encodeKey: (key) => this.keys.encode(key, places.length - 1),
    }
  }

  /** A parsed JSON line, as people write it, as a value for `encode`. */
  fromJson(json: unknown): unknown {
    return this.format.fromJson(json)
  }

  private preparedIds(): readonly number[] {
    if (!this.ids) throw new Pending(this.prepareToWrite())
    return this.ids
  }

  private async findIds(): Promise<void> {
    const ids = []
    for (const subject of this.subjects) ids.push(await this.idOf(subject))
    this.ids = ids
  }
}

/** One for each thread. */
export class Codecs {
  private readonly codecs = new Map<Channel, Codec<unknown>>()
  private readonly writers: WriterSchemas
  private readonly plainKeys: Keys
  /** A channel that is declared inside a job's `run` is another object in each task. */
  private readonly ids = new Map<string, Promise<number>>()

  constructor(private readonly registry: Registry) {
    this.writers = new WriterSchemas(registry)
    this.plainKeys = textKeys(registry.absent ? undefined : this.writers)
  }

  of<T>(channel: Channel<string, T>): Codec<T> {
    let codec = this.codecs.get(channel)
    if (!codec) {
      codec = new Codec(channel, this.registry, this.writers, this.plainKeys, (subject) => this.idOf(subject))
      this.codecs.set(channel, codec)
    }
    return codec as Codec<T>
  }

  /** A record's key as text. With no channel, it is UTF-8 or Avro. May throw `Pending`. */
  decodeKey(bytes: Buffer, start: number, end: number, channel?: Channel): string {
    return (channel ? this.of(channel).keys : this.plainKeys).decode(bytes, start, end)
  }

  private idOf(subject: Subject): Promise<number> {
    const identity = JSON.stringify(subject)
    let id = this.ids.get(identity)
    if (id) return id
    id = enlist(this.registry, subject).then(([id, schema]) => (this.writers.learn(id, schema), id))
    this.ids.set(identity, id)
    id.catch(() => this.ids.delete(identity))
    return id
  }
}
