// What a codec needs of an encoding. Each of avro.ts, json/, protobuf/ and one-of.ts gives one.
import type { ByteWriter } from '../records/byte-writer.js'
import type { Source, Subject } from './subjects.js'
import type { WriterSchemas } from './writer-schemas.js'

export interface Format {
  /** What must be registered before a value can be written to `topic`. */
  subjects(topic: string): readonly Subject[]
  /** Validates and appends the value, or leaves `out` as it was. `ids` has one for each subject. */
  write(value: unknown, out: ByteWriter, ids: readonly number[]): void
  /** A parsed JSON line, as people write it, as a value for `write`. */
  fromJson(json: unknown): unknown
  reading(writers: WriterSchemas): Reading
}

/** Each may throw `Pending`. */
export interface Reading {
  /** Reads through the format's own schema, whichever version wrote the record. */
  decode(bytes: Buffer, start: number, end: number): unknown
  /** Whether `decode` keeps all of a record that it has decoded. */
  readsWhole(bytes: Buffer, start: number, end: number): boolean
}

/** One event type of several that share a topic. */
export interface Member extends Format {
  /** Its full name, then any that it had before. */
  readonly names: readonly string[]
  readonly source: Source
  reading(writers: WriterSchemas): MemberReading
  /** How these members, itself among them, are written under one subject. */
  unite(members: readonly Member[]): Union
}

export interface MemberReading extends Reading {
  /** The full name of the type that a record was written as. */
  nameIn(bytes: Buffer, start: number, end: number): string
  /** The record as its writer's schema has it. */
  decodeAsWritten(bytes: Buffer, start: number, end: number): unknown
}

export interface Union {
  readonly source: Source
  write(member: number, value: unknown, out: ByteWriter, ids: readonly number[]): void
}

export function underValueSubject(topic: string, source: Source): Subject[] {
  return [{ ...source, name: `${topic}-value` }]
}
