import type { Writer } from 'protobufjs'
import { BadRecord, SchemaMismatch } from '../../base/errors.js'
import type { ByteReader } from '../../records/byte-reader.js'
import { textAt } from '../../records/text.js'
import { MAX_STRING_BYTES } from '../../values/limits.js'
import { floatFromJson, isWellFormed, narrowLong } from '../../values/plain.js'
import type { Enum } from './messages.js'

export const [VARINT, FIXED64, DELIMITED, START_GROUP, END_GROUP, FIXED32] = [0, 1, 2, 3, 4, 5] as const

type Integer = number | bigint

export interface Scalar {
  readonly wire: number
  readonly zero: unknown
  readonly expected: string
  /** Its type in TypeScript. */
  readonly text: string
  takes(value: unknown): boolean
  read(reader: ByteReader): unknown
  write(writer: Writer, value: never): void
  fromJson(json: unknown): unknown
}

/** Unsigned, and a bigint if it may be beyond the safe range. */
export function readVarint(reader: ByteReader): Integer {
  let value = 0
  for (let scale = 1; scale < 2 ** 49; scale *= 128) {
    const byte = reader.bytes[reader.skip(1)]!
    value += (byte & 0x7f) * scale
    if (byte < 0x80) return value
  }
  let long = BigInt(value)
  for (let shift = 49n; shift < 70n; shift += 7n) {
    const byte = reader.bytes[reader.skip(1)]!
    long |= BigInt(byte & 0x7f) << shift
    if (byte < 0x80) return BigInt.asUintN(64, long)
  }
  throw new BadRecord('a number is longer than 10 bytes')
}

/** Moves past a length and that many bytes, and returns where they start. */
export function skipDelimited(reader: ByteReader): number {
  return reader.skip(Number(readVarint(reader)))
}

const signed = (raw: Integer): Integer => (typeof raw === 'number' ? raw : narrowLong(BigInt.asIntN(64, raw)))
const unsigned = (raw: Integer): Integer => (typeof raw === 'number' ? raw : narrowLong(raw))
const zigzag = (raw: Integer): Integer =>
  typeof raw === 'number' ? (raw % 2 ? -(raw + 1) / 2 : raw / 2) : narrowLong((raw >> 1n) ^ -(raw & 1n))

function integer(name: string, wire: number, read: (reader: ByteReader) => Integer): Scalar {
  const [bits, isSigned] = [Number(name.slice(-2)), !/^[uf]/.test(name)]
  const [least, limit] = isSigned ? [-(2 ** (bits - 1)), 2 ** (bits - 1)] : [0, 2 ** bits]
  const fits = (value: Integer): boolean => value >= least && value < limit
  const range = `a whole number of ${bits} bits${isSigned ? '' : ', not negative'}`
  return {
    wire,
    zero: 0,
    expected: `${name} (${range}${bits === 64 ? ', as a bigint beyond 2^53' : ''})`,
    text: 'number',
    takes: (value) =>
      (typeof value === 'bigint' ? bits === 64 : Number.isSafeInteger(value)) && fits(value as Integer),
    read(reader) {
      const value = read(reader)
      if (fits(value)) return value
      throw new SchemaMismatch(`the record has ${value} in a field that is ${name} here. Widen the field`)
    },
    write(writer, value: Integer) {
      const long = (whole: bigint) => ({
        low: Number(BigInt.asIntN(32, whole)),
        high: Number(BigInt.asIntN(32, whole >> 32n)),
      })
      writer[name as 'int64'](typeof value === 'number' ? value : (long(value) as never))
    },
    fromJson: (json) =>
      typeof json === 'string' && /^-?\d{1,20}$/.test(json) ? narrowLong(BigInt(json)) : json,
  }
}

function float(name: 'float' | 'double', wire: number, read: Scalar['read']): Scalar {
  const round = name === 'float' ? Math.fround : Number
  return {
    wire,
    zero: 0,
    expected: `a ${name}`,
    text: 'number',
    takes: (value) => typeof value === 'number' && Number.isFinite(round(value)) === Number.isFinite(value),
    read,
    write: (writer, value: number) => writer[name](value),
    fromJson: floatFromJson,
  }
}

function sized(reader: ByteReader): number {
  const start = skipDelimited(reader)
  if (reader.position - start > MAX_STRING_BYTES)
    throw new BadRecord('a string or bytes is over the limit of 64 MB')
  return start
}

const SCALARS: Record<string, Scalar> = {
  int32: integer('int32', VARINT, (reader) => signed(readVarint(reader))),
  int64: integer('int64', VARINT, (reader) => signed(readVarint(reader))),
  uint32: integer('uint32', VARINT, (reader) => unsigned(readVarint(reader))),
  uint64: integer('uint64', VARINT, (reader) => unsigned(readVarint(reader))),
  sint32: integer('sint32', VARINT, (reader) => zigzag(readVarint(reader))),
  sint64: integer('sint64', VARINT, (reader) => zigzag(readVarint(reader))),
  fixed32: integer('fixed32', FIXED32, (reader) => reader.bytes.readUInt32LE(reader.skip(4))),
  sfixed32: integer('sfixed32', FIXED32, (reader) => reader.bytes.readInt32LE(reader.skip(4))),
  fixed64: integer('fixed64', FIXED64, (reader) => narrowLong(reader.bytes.readBigUInt64LE(reader.skip(8)))),
  sfixed64: integer('sfixed64', FIXED64, (reader) => narrowLong(reader.bytes.readBigInt64LE(reader.skip(8)))),
  float: float('float', FIXED32, (reader) => reader.bytes.readFloatLE(reader.skip(4))),
  double: float('double', FIXED64, (reader) => reader.bytes.readDoubleLE(reader.skip(8))),
  bool: {
    wire: VARINT,
    zero: false,
    expected: 'a boolean',
    text: 'boolean',
    takes: (value) => typeof value === 'boolean',
    read: (reader) => readVarint(reader) > 0,
    write: (writer, value: boolean) => writer.bool(value),
    fromJson: (json) => json,
  },
  string: {
    wire: DELIMITED,
    zero: '',
    expected: 'a string',
    text: 'string',
    takes: (value) => typeof value === 'string' && isWellFormed(value),
    read(reader) {
      const text = textAt(reader.bytes, sized(reader), reader.position)
      if (text === undefined) throw new BadRecord('a string is not UTF-8')
      return text
    },
    write: (writer, value: string) => writer.string(value),
    fromJson: (json) => json,
  },
  bytes: {
    wire: DELIMITED,
    zero: Buffer.alloc(0),
    expected: 'bytes (a Buffer; in JSON, text with one character for each byte)',
    text: 'Buffer',
    takes: (value) => value instanceof Uint8Array,
    read: (reader) => Buffer.from(reader.bytes.subarray(sized(reader), reader.position)),
    write: (writer, value: Buffer) => writer.bytes(value),
    fromJson: (json) =>
      typeof json === 'string' && !/[\u0100-\uffff]/.test(json) ? Buffer.from(json, 'latin1') : json,
  },
}

/** An enum is open: a number that it has no name for stays a number, and is written back as it came. */
export function scalarOf(type: string | Enum): Scalar {
  if (typeof type === 'string') return SCALARS[type]!
  const { numbers } = type
  const int32 = SCALARS.int32!
  const names = new Map([...numbers].reverse().map(([name, number]) => [number, name]))
  const literals = [...numbers.keys()].map((name) => `'${name}'`)
  return {
    wire: VARINT,
    zero: numbers.keys().next().value,
    expected: `one of ${literals.join(', ')}`,
    text: [...literals, 'number'].join(' | '),
    takes: (value) => numbers.has(value as string) || int32.takes(value),
    read(reader) {
      const number = int32.read(reader) as number
      return names.get(number) ?? number
    },
    write: (writer, value: string | number) =>
      writer.int32(numbers.get(value as string) ?? (value as number)),
    fromJson: (json) => json,
  }
}
