// Logical types whose value is text although Avro stores bytes. A constructor that throws makes avsc fall
// back to the underlying type, as the specification asks for an invalid logical type.
import { BadRecord } from '../base/errors.js'
import { ByteWriter } from '../records/byte-writer.js'
import { builtins, type AvroType, type ParseOptions, type SchemaObject } from './avsc.js'
import { refuse, UUID } from './scalars.js'
import { ReadTap, WriteTap } from './taps.js'

const MAX_DECIMAL_DIGITS = 10_000
/** The most that a Buffer reads or writes as a number, which is far faster than as a bigint. */
const NUMBER_BYTES = 6

/** The type that a value is stored as. */
export function underlying(type: AvroType): AvroType & { size?: number } {
  return type instanceof builtins.LogicalType ? type.underlyingType : type
}

export class DecimalType extends builtins.LogicalType {
  readonly precision: number
  readonly scale: number
  private readonly bound: bigint

  constructor(schema: SchemaObject, options: ParseOptions) {
    const { type, size = 0, precision = 0, scale = 0 } = schema
    const room = type === 'fixed' ? Math.floor((8 * size - 1) * Math.log10(2)) : Infinity
    if (type !== 'bytes' && type !== 'fixed') refuse()
    if (!Number.isInteger(precision) || precision < 1 || precision > Math.min(room, MAX_DECIMAL_DIGITS))
      refuse()
    if (!Number.isInteger(scale) || scale < 0 || scale > precision) refuse()
    super(schema, options)
    this.precision = precision
    this.scale = scale
    this.bound = 10n ** BigInt(precision)
  }

  /** Reads `size` bytes that were written with this scale or a smaller one. */
  read(tap: ReadTap, size: number, scale: number): string {
    const start = tap.skip(size)
    const isSmall = size > 0 && size <= NUMBER_BYTES
    const unscaled = isSmall
      ? tap.bytes.readIntBE(start, size)
      : signedOf(tap.bytes.subarray(start, start + size))
    const text = decimalText(unscaled, scale)
    return scale === this.scale ? text : text + (scale ? '' : '.') + '0'.repeat(this.scale - scale)
  }

  _fromValue(bytes: Buffer): string {
    return decimalText(signedOf(bytes), this.scale)
  }

  _toValue(value: unknown): Buffer {
    const unscaled = unscaledOf(value, this.scale)
    if (unscaled >= this.bound || unscaled <= -this.bound) refuse()
    return bytesOf(unscaled, this.underlyingType.size)
  }

  _export(schema: SchemaObject): void {
    Object.assign(schema, { precision: this.precision, scale: this.scale })
  }
}

/** A decimal that carries its own scale. */
class BigDecimalType extends builtins.LogicalType {
  constructor(schema: SchemaObject, options: ParseOptions) {
    super(schema.type === 'bytes' ? schema : refuse(), options)
  }

  _fromValue(bytes: Buffer): string {
    const tap = new ReadTap().open(bytes)
    return decimalText(signedOf(tap.readBytes()), tap.readInt())
  }

  _toValue(value: unknown): Buffer {
    const scale = String(value).split('.')[1]?.length ?? 0
    const tap = new WriteTap(new ByteWriter(32))
    tap.writeBytes(bytesOf(unscaledOf(value, scale)))
    tap.writeLong(scale)
    return tap.out.written()
  }
}

class UuidFixedType extends builtins.LogicalType {
  constructor(schema: SchemaObject, options: ParseOptions) {
    super(schema.type === 'fixed' && schema.size === 16 ? schema : refuse(), options)
  }

  _fromValue(bytes: Buffer): string {
    return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
  }

  _toValue(value: unknown): Buffer {
    if (typeof value !== 'string' || !UUID.test(value)) refuse()
    return Buffer.from(value.replaceAll('-', ''), 'hex')
  }
}

export const logicalTypes = {
  __proto__: null,
  decimal: DecimalType,
  'big-decimal': BigDecimalType,
  uuid: UuidFixedType,
}

function unscaledOf(value: unknown, scale: number): bigint {
  if (typeof value !== 'string' || value.length > MAX_DECIMAL_DIGITS + 3 || scale > MAX_DECIMAL_DIGITS)
    refuse()
  const [, whole, fraction = ''] = /^([+-]?\d+)(?:\.(\d+))?$/.exec(value) ?? refuse()
  if (/[1-9]/.test(fraction.slice(scale))) refuse()
  return BigInt(whole + fraction.slice(0, scale).padEnd(scale, '0'))
}

function decimalText(unscaled: number | bigint, scale: number): string {
  if (Math.abs(scale) > MAX_DECIMAL_DIGITS) throw tooManyDigits()
  if (scale <= 0) return String(BigInt(unscaled) * 10n ** BigInt(-scale))
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0')
  return `${unscaled < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`
}

function signedOf(bytes: Buffer): bigint {
  if (bytes.length > MAX_DECIMAL_DIGITS / 2) throw tooManyDigits()
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`))
}

/** Big-endian two's complement, in as few bytes as hold it unless a size is given. */
function bytesOf(value: bigint, size = sizeOf(value < 0n ? ~value : value)): Buffer {
  if (size > NUMBER_BYTES)
    return Buffer.from(
      BigInt.asUintN(size * 8, value)
        .toString(16)
        .padStart(size * 2, '0'),
      'hex',
    )
  const bytes = Buffer.allocUnsafe(size)
  bytes.writeIntBE(Number(value), 0, size)
  return bytes
}

function sizeOf(magnitude: bigint): number {
  const bits = magnitude < 0x1_0000_0000n ? 32 - Math.clz32(Number(magnitude)) : magnitude.toString(2).length
  return (bits >> 3) + 1
}

function tooManyDigits(): BadRecord {
  return new BadRecord(`a decimal has more than ${MAX_DECIMAL_DIGITS} digits`)
}
