// avsc's scalar types, where its own would round a value or let a wrong one through.
import { ByteWriter } from '../records/byte-writer.js'
import { builtins } from './avsc.js'
import type { AvroType, FaultHook, ParseOptions, Reader, ResolveOptions } from './avsc.js'
import { isWellFormed, WriteTap, type ReadTap } from './taps.js'

/** The logical type of each date, time and timestamp. avsc freezes its types, so it is kept beside them. */
export const timeKinds = new WeakMap<AvroType, string>()

export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i

/** Stops a write. `explain` then finds the path, so that valid values never pay for one. */
export function refuse(): never {
  throw new Error('invalid value')
}

export function verdict(valid: boolean, value: unknown, type: AvroType, hook?: FaultHook): boolean {
  if (!valid) hook?.(value, type)
  return valid
}

/** avsc encodes defaults with `toBuffer`, which would use its own tap. */
export function toBuffer(type: AvroType, value: unknown): Buffer {
  const out = new ByteWriter()
  type._write(new WriteTap(out), value)
  return out.written()
}

/** A long as Weir hands it out: a number whenever one can hold it. */
export function narrowLong(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value
}

/** Microseconds read as milliseconds would be wrong without any sign of it. */
function checkSameUnit(reader: AvroType, writer: AvroType): void {
  const [wanted, written] = [timeKinds.get(reader), timeKinds.get(writer)]
  if (wanted && written && wanted !== written) throw new Error(`cannot read ${written} as ${wanted}`)
}

export class IntType extends builtins.IntType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    return verdict(typeof value === 'number' && value === (value | 0), value, this, hook)
  }

  override _update(resolver: Reader, writer: AvroType, options: ResolveOptions): void {
    checkSameUnit(this, writer)
    super._update(resolver, writer, options)
  }
}

export class LongType extends builtins.LongType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    const valid = typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value)
    return verdict(valid, value, this, hook)
  }

  override _read(tap: ReadTap): unknown {
    return tap.readExactLong()
  }

  override _write(tap: WriteTap, value: unknown): void {
    if (Number.isSafeInteger(value)) tap.writeLong(value as number)
    else if (this._check(value)) tap.writeBigLong(value as bigint)
    else refuse()
  }

  override _update(resolver: Reader, writer: AvroType, options: ResolveOptions): void {
    checkSameUnit(this, writer)
    super._update(resolver, writer, options)
  }

  override toBuffer(value: unknown): Buffer {
    return toBuffer(this, value)
  }
}

/** What JSON holds for a float or double: a number, a long integer, or the name of a value that it lacks. */
export function floatFromJson(json: unknown): unknown {
  const named = json === 'NaN' || json === 'Infinity' || json === '-Infinity'
  return named || typeof json === 'bigint' ? Number(json) : json
}

export class DoubleType extends builtins.DoubleType {
  override _copy(value: unknown): unknown {
    return super._copy(floatFromJson(value))
  }
}

export class FloatType extends builtins.FloatType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    const valid = typeof value === 'number' && Number.isFinite(Math.fround(value)) === Number.isFinite(value)
    return verdict(valid, value, this, hook)
  }

  override _write(tap: WriteTap, value: unknown): void {
    if (!this._check(value)) refuse()
    tap.writeFloat(value as number)
  }

  override _copy(value: unknown): unknown {
    return super._copy(floatFromJson(value))
  }
}

export class StringType extends builtins.StringType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    return verdict(typeof value === 'string' && isWellFormed(value), value, this, hook)
  }
}

export class UuidStringType extends builtins.StringType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    return verdict(typeof value === 'string' && UUID.test(value), value, this, hook)
  }

  override _write(tap: WriteTap, value: unknown): void {
    if (!this._check(value)) refuse()
    tap.writeString(value as string)
  }
}

export class EnumType extends builtins.EnumType {
  constructor(schema: unknown, options: ParseOptions) {
    super(schema, options)
    // Or "toString" would pass for a symbol.
    Object.setPrototypeOf(this._indices, null)
  }

  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    return verdict(typeof value === 'string' && value in this._indices, value, this, hook)
  }

  override _write(tap: WriteTap, value: unknown): void {
    tap.writeLong((typeof value === 'string' ? this._indices[value] : undefined) ?? refuse())
  }
}
