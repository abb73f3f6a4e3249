// A message's key is text, whatever its bytes are.
import type { AvroType } from '../avro/avsc.js'
import { RecordType } from '../avro/containers.js'
import { readFramed, schemaIdOf } from '../avro/framing.js'
import { parseJson, stringifyJson } from '../avro/json-text.js'
import { ChoiceType, contentOf, OptionalType } from '../avro/unions.js'
import { BadRecord, SchemaMismatch } from '../base/errors.js'
import { ByteWriter } from '../records/byte-writer.js'
import { textAt } from '../records/text.js'
import { narrowLong } from '../values/plain.js'
import { AVRO, type AvroFormat } from './avro.js'
import type { WriterSchemas } from './writer-schemas.js'

export interface Keys {
  /** May throw `Pending`. */
  decode(bytes: Buffer, start: number, end: number): string
  /** `id` is that of the key's schema, if it has one. */
  encode(key: string, id: number): Buffer
}

const IF_INTEGERS = "If the topic's keys are Java's integers, declare it with keyFormat: 'int' or 'long'"
const INTEGER = /^(?:0|-?[1-9]\d{0,18})$/
const draft = new ByteWriter()

/** A key's text as a whole number, if it is one as a number prints. '042' is another key than '42'. */
export function asInteger(key: string): number | bigint | string {
  return INTEGER.test(key) ? narrowLong(BigInt(key)) : key
}

/** Writes UTF-8. Also reads Avro in Confluent's framing, which starts with a zero, if there is a registry. */
export function textKeys(writers: WriterSchemas | undefined): Keys {
  return {
    decode(bytes, start, end) {
      if (bytes[start] === 0 && end - start > 5 && writers) return avroKey(writers, bytes, start, end)
      const text = bytes[start] === 0 && end > start ? undefined : textAt(bytes, start, end)
      if (text !== undefined) return text
      throw new BadRecord(
        `the record's key is neither UTF-8 text nor Avro in Confluent's framing. ${IF_INTEGERS}`,
      )
    },
    encode(key) {
      const bytes = Buffer.from(key)
      if (bytes[0] === 0) throw new BadRecord('the key starts with a zero byte, so it would be read as Avro')
      return bytes
    },
  }
}

/** Java's IntegerSerializer and LongSerializer: big-endian, with no framing. */
export function integerKeys(format: 'int' | 'long'): Keys {
  const size = format === 'int' ? 4 : 8
  return {
    decode(bytes, start, end) {
      if (end - start === size)
        return String(size === 4 ? bytes.readInt32BE(start) : bytes.readBigInt64BE(start))
      throw new SchemaMismatch(
        `the record's key has ${end - start} bytes, but keyFormat '${format}' has ${size}`,
      )
    },
    encode(key) {
      if (!INTEGER.test(key) || BigInt.asIntN(size * 8, BigInt(key)) !== BigInt(key))
        throw new BadRecord(
          `the key must be a whole number of ${size * 8} bits, but is ${JSON.stringify(key)}`,
        )
      const bytes = Buffer.allocUnsafe(8)
      bytes.writeBigInt64BE(BigInt(key))
      return bytes.subarray(8 - size)
    },
  }
}

export function avroKeys(format: AvroFormat, writers: WriterSchemas): Keys {
  return {
    ...textKeys(writers),
    encode(key, id) {
      try {
        draft.length = 0
        format.write(format.fromJson(jsonOfKey(format.type, key)), draft, [id])
        return Buffer.from(draft.written())
      } catch (error) {
        throw error instanceof BadRecord
          ? new BadRecord(`the key does not fit its schema: ${error.message}`)
          : error
      }
    },
  }
}

/** The same text whatever the key's schema id. */
function avroKey(writers: WriterSchemas, bytes: Buffer, start: number, end: number): string {
  try {
    const type = writers.parsed(schemaIdOf(bytes, start, end), AVRO)
    return textOfKey(type, readFramed(type, bytes, start, end))
  } catch (error) {
    if (error instanceof BadRecord && end - start === 8) error.message += ` ${IF_INTEGERS}`
    throw error
  }
}

function textOfKey(type: AvroType, value: unknown): string {
  if (typeof value === 'string') return value
  if (typeof value === 'number') return String(value)
  if (type instanceof OptionalType && value !== null) return textOfKey(type.branchFor(value), value)
  if (type instanceof ChoiceType && value !== null) return textOfKey(type.branchOf(value)!, contentOf(value))
  if (type instanceof RecordType && type.fields.length === 1)
    return textOfKey(type.fields[0]!.type, contentOf(value))
  return stringifyJson(value, true)
}

function jsonOfKey(type: AvroType, key: string): unknown {
  if (type instanceof OptionalType)
    return jsonOfKey(
      type.types.find(({ typeName }) => typeName !== 'null')!,
      key,
    )
  if (type instanceof RecordType && type.fields.length === 1)
    return { [type.fields[0]!.name]: jsonOfKey(type.fields[0]!.type, key) }
  if (type.typeName === 'int' || type.typeName === 'long') {
    if (INTEGER.test(key)) return asInteger(key)
    throw new BadRecord(`it must be a whole number, but is ${JSON.stringify(key)}`)
  }
  return /^(?:string|enum|logical:.*|union:.*)$/.test(type.typeName) ? key : parseJson(key)
}
