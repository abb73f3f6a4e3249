import type { AvroType, Reader } from '../avro/avsc.js'
import { dropsFields } from '../avro/dropped-fields.js'
import { readFramed, schemaIdOf, writeFramed } from '../avro/framing.js'
import { fromJson } from '../avro/from-json.js'
import { stringifyJson } from '../avro/json-text.js'
import { parseType } from '../avro/parse-type.js'
import { definitionOf } from '../avro/registry-schema.js'
import { readerOf } from '../avro/resolve.js'
import { ChoiceType, contentOf, UnionType } from '../avro/unions.js'
import { BadRecord, messageOf, SchemaMismatch, WeirError } from '../base/errors.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { FRAME_SIZE, writeFrame } from '../records/confluent-framing.js'
import { underValueSubject, type Member, type MemberReading, type Union } from './format.js'
import type { Source, Subject } from './subjects.js'
import type { Parser, WriterSchemas } from './writer-schemas.js'

export const AVRO: Parser<AvroType> = {
  type: 'AVRO',
  parse: (schema) => parseType(definitionOf(schema), 'writer'),
}

const branch = new ByteWriter()
const branchIndex = new ByteReader()

export class AvroFormat implements Member {
  readonly type: AvroType
  readonly names: readonly string[]
  readonly source: Source

  constructor(definition: object) {
    try {
      this.type = parseType(definition)
    } catch (error) {
      const { name } = definition as { name?: string }
      throw new WeirError(`The schema ${name} is not valid Avro: ${messageOf(error)}.`)
    }
    this.names = [this.type.name ?? this.type.typeName, ...(this.type.aliases ?? [])]
    // `JSON.stringify` would fail on a default beyond the safe range.
    this.source = { type: 'AVRO', text: stringifyJson(definition), uses: [] }
  }

  subjects(topic: string): Subject[] {
    return underValueSubject(topic, this.source)
  }

  write(value: unknown, out: ByteWriter, ids: readonly number[]): void {
    writeFramed(this.type, ids[0]!, value, out)
  }

  fromJson(json: unknown): unknown {
    return fromJson(this.type, json)
  }

  reading(writers: WriterSchemas): MemberReading {
    return new AvroReading(this.type, this.source.text, writers)
  }

  unite(members: readonly Member[]): Union {
    const uses = members.map(({ names, source }) => ({ ...source, name: names[0]! }))
    return {
      source: { type: 'AVRO', text: JSON.stringify(uses.map(({ name }) => name)), uses },
      write(member, value, out, ids) {
        branch.length = 0
        members[member]!.write(value, branch, ids)
        writeFrame(out, ids[0]!)
        out.varint(member)
        out.copy(branch.view, FRAME_SIZE, branch.length)
      },
    }
  }
}

class AvroReading implements MemberReading {
  /** By writer's id. Text says why that schema cannot be read. */
  private readonly readers = new Map<number, Reader | string>()
  private readonly whole = new Map<number, boolean>()
  private lastId = 0
  private lastReader: Reader | undefined = undefined

  constructor(
    private readonly type: AvroType,
    private readonly text: string,
    private readonly writers: WriterSchemas,
  ) {}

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
      this.whole.set(id, this.isOwn(id) || !dropsFields(this.writers.parsed(id, AVRO), this.type))
    return this.whole.get(id)!
  }

  nameIn(bytes: Buffer, start: number, end: number): string {
    let type: AvroType | undefined = this.writers.parsed(schemaIdOf(bytes, start, end), AVRO)
    if (type instanceof UnionType)
      type = type.types[branchIndex.open(bytes, start + FRAME_SIZE, end).varint()]
    if (!type) throw new BadRecord('the record names a branch that its union does not have')
    return type.name ?? type.typeName
  }

  decodeAsWritten(bytes: Buffer, start: number, end: number): unknown {
    const type = this.writers.parsed(schemaIdOf(bytes, start, end), AVRO)
    const value = readFramed(type, bytes, start, end)
    return type instanceof ChoiceType && value !== null ? contentOf(value) : value
  }

  private isOwn(id: number): boolean {
    return this.writers.get(id).text === this.text
  }

  private readerFor(id: number): Reader {
    let reader = this.readers.get(id)
    if (reader === undefined) this.readers.set(id, (reader = this.isOwn(id) ? this.type : this.resolve(id)))
    if (typeof reader === 'string') throw new SchemaMismatch(reader)
    return reader
  }

  private resolve(id: number): Reader | string {
    const writer = this.writers.parsed(id, AVRO)
    try {
      return readerOf(writer, this.type)
    } catch (error) {
      return (
        `schema ${id} (${writer.name ?? writer.typeName}) cannot be read as ${this.type.name}: ` +
        `${messageOf(error)}. Give new fields a default, and renamed fields or records an alias.`
      )
    }
  }
}
