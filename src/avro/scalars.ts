// avsc's scalar types, where its own would round a value or let a wrong one through.
import { floatFromJson, isWellFormed } from '../values/plain.js'
import { builtins, withoutPrototype, type AvroType, type FaultHook } from './avsc.js'

/** The logical type of each date, time and timestamp. avsc freezes its types, so it is kept beside them. */
export const timeKinds = new WeakMap<AvroType, string>()

export const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i

/** Stops a write. `explain` then finds the path, so that valid values never pay for one. */
export function refuse(): never {
  throw new Error('invalid value')
}

export function verdict(valid: boolean, value: unknown, type: AvroType, hook?: FaultHook): boolean {
  if (!valid) hook?.(value, type)
  return valid
}

export class IntType extends builtins.IntType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    return verdict(typeof value === 'number' && value === (value | 0), value, this, hook)
  }
}

export class LongType extends builtins.LongType {
  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    const valid = typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value)
    return verdict(valid, value, this, hook)
  }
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

  override _copy(value: unknown): unknown {
    return Math.fround(super._copy(floatFromJson(value)) as number)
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
}

export class EnumType extends builtins.EnumType {
  static {
    withoutPrototype(this, '_indices')
  }

  override _check(value: unknown, _flags?: number, hook?: FaultHook): boolean {
    return verdict(typeof value === 'string' && value in this._indices, value, this, hook)
  }
}
