import { messageOf, Pending, SchemaMismatch, WeirError } from '../base/errors.js'
import type { Schema } from '../declarations/schema.js'
import { subjectOf, type Channel } from '../declarations/topic.js'
import { avroText, type Registry, type RegistrySchema } from '../ports/registry.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { AvroType, Reader } from './avsc.js'
import { RecordType } from './containers.js'
import { dropsFields } from './dropped-fields.js'
import { readFramed, schemaIdOf, writeFramed } from './framing.js'
import { fromJson } from './from-json.js'
import { stringifyJson } from './json-text.js'
import { parseType } from './parse-type.js'
import { readerOf } from './resolve.js'
import { ChoiceType, contentOf, OptionalType } from './unions.js'
import { WriterSchemas } from './writer-schemas.js'

export { parseJson } from './json-text.js'

/** Reads and writes the values of one topic or table. */
export interface Codec<T> {
  /** Reads through the channel's own schema, whichever version wrote the record. May throw `Pending`. */
  decode(bytes: Buffer, start: number, end: number): T
  /** Whether `decode` keeps all that the schema of a record that it has decoded can hold. */
  readsWhole(bytes: Buffer, start: number, end: number): boolean
  /** Finds the schema's id, and registers the schema if its subject is new. */
  prepareToWrite(): Promise<void>
  /** Validates and appends the value, or leaves `out` as it was. Throws `Pending` until prepared. */
  encode(value: unknown, out: ByteWriter): void
  /** A parsed JSON line, as people write it, as a value for `encode`. */
  fromJson(json: unknown): unknown
  toJson(value: T): string
}

/** One for each thread. */
export class Codecs {
  private readonly codecs = new Map<Channel, Codec<unknown>>()
  private readonly writers: WriterSchemas

  constructor(private readonly registry: Registry) {
    this.writers = new WriterSchemas(registry)
  }

  of<T>(channel: Channel<string, T>): Codec<T> {
    let codec = this.codecs.get(channel)
    if (!codec) {
      codec = new AvroCodec(channel, this.registry, this.writers)
      this.codecs.set(channel, codec)
    }
    return codec as Codec<T>
  }

  /** An Avro key as text, the same whatever its schema id. May throw `Pending`. */
  decodeKey(bytes: Buffer, start: number, end: number): string {
    const type = this.writers.get(schemaIdOf(bytes, start, end))
    return keyText(type, readFramed(type, bytes, start, end))
  }
}

const discarded = new ByteWriter()

/** Throws the `BadRecord` that `encode` would, with no registry. */
export function validate(schema: Schema, value: unknown): void {
  discarded.length = 0
  writeFramed(typeOf(schema), 0, value, discarded)
}

/** The schema as a registry takes it. `JSON.stringify` would fail on a default beyond the safe range. */
export function schemaText(schema: Schema): RegistrySchema {
  return avroText(stringifyJson(schema.definition))
}

class AvroCodec implements Codec<unknown> {
  private readonly type: AvroType
  /** By writer's id. Text says why that schema cannot be read. */
  private readonly readers = new Map<number, Reader | string>()
  private readonly whole = new Map<number, boolean>()
  private lastId = 0
  private lastReader: Reader | undefined = undefined
  private ownId: number | undefined = undefined
  private preparing: Promise<void> | undefined = undefined

  constructor(
    private readonly channel: Channel,
    private readonly registry: Registry,
    private readonly writers: WriterSchemas,
  ) {
    this.type = typeOf(channel.schema)
  }

  decode(bytes: Buffer, start: number, end: number): unknown {
    const id = schemaIdOf(bytes, start, end)
    if (id !== this.lastId || !this.lastReader) {
      this.lastReader = this.readerFor(id)
      this.lastId = id
    }
    return readFramed(this.lastReader, bytes, start, end)
  }

  readsWhole(bytes: Buffer, start: number, end: number): boolean {
    const id = schemaIdOf(bytes, start, end)
    if (!this.whole.has(id))
      this.whole.set(id, id === this.ownId || !dropsFields(this.writers.get(id), this.type))
    return this.whole.get(id)!
  }

  prepareToWrite(): Promise<void> {
    return (this.preparing ??= this.findId().then(
      (id) => {
        this.ownId = id
        this.readers.set(id, this.type)
      },
      (error: unknown) => {
        this.preparing = undefined
        throw error
      },
    ))
  }

  encode(value: unknown, out: ByteWriter): void {
    if (this.ownId === undefined) throw new Pending(this.prepareToWrite())
    writeFramed(this.type, this.ownId, value, out)
  }

  fromJson(json: unknown): unknown {
    return fromJson(this.type, json)
  }

  toJson(value: unknown): string {
    return stringifyJson(value)
  }

  private readerFor(id: number): Reader {
    let reader = this.readers.get(id)
    if (reader === undefined) {
      const writer = this.writers.get(id)
      try {
        reader = readerOf(writer, this.type)
      } catch (error) {
        reader =
          `schema ${id} (${writer.name ?? writer.typeName}) cannot be read as ${this.type.name}: ` +
          `${messageOf(error)}. Give new fields a default, and renamed fields or records an alias.`
      }
      this.readers.set(id, reader)
    }
    if (typeof reader === 'string') throw new SchemaMismatch(reader)
    return reader
  }

  private async findId(): Promise<number> {
    const subject = subjectOf(this.channel)
    const text = schemaText(this.channel.schema)
    // In this order, so that another thread registering the same schema just now is no conflict.
    if (!(await this.registry.hasSubject(subject))) return this.registry.register(subject, text)
    const id = await this.registry.idOf(subject, text)
    if (id !== undefined) return id
    throw new WeirError(
      `The registry's subject ${subject} does not have this version of ${this.type.name}. ` +
        'If the change is intended, run `weir schemas register`.',
    )
  }
}

const types = new WeakMap<Schema, AvroType>()

function typeOf(schema: Schema): AvroType {
  try {
    return types.get(schema) ?? types.set(schema, parseType(schema.definition)).get(schema)!
  } catch (error) {
    const { name } = schema.definition as { name?: string }
    throw new WeirError(`The schema ${name} is not valid Avro: ${messageOf(error)}.`)
  }
}

function keyText(type: AvroType, value: unknown): string {
  if (typeof value === 'string') return value
  if (typeof value === 'number') return String(value)
  if (type instanceof OptionalType) return keyText(type.branchFor(value), value)
  if (type instanceof ChoiceType) return keyText(type.branchOf(value)!, contentOf(value))
  if (type instanceof RecordType && type.fields.length === 1)
    return keyText(type.fields[0]!.type, contentOf(value))
  return stringifyJson(value, true)
}
