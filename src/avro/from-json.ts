import { BadRecord } from '../base/errors.js'
import { MAX_DEPTH, tooDeep } from '../values/limits.js'
import { misfit } from '../values/misfit.js'
import { floatFromJson, isObject, narrowLong, soleKey } from '../values/plain.js'
import type { AvroType } from './avsc.js'
import { ArrayType, MapType, RecordType } from './containers.js'
import { describe } from './explain.js'
import { LongFraction } from './json-text.js'
import { timeKinds } from './scalars.js'
import { parseTime } from './time-text.js'
import { contentOf, OptionalType, UnionType } from './unions.js'

/** Turns JSON as people write it into a value. What it cannot convert it leaves for `encode` to refuse. */
export function fromJson(type: AvroType, json: unknown): unknown {
  try {
    return new Conversion().convert(type, json, 0)
  } catch (error) {
    throw error instanceof RangeError ? tooDeep() : error
  }
}

const NO_FIT = Symbol('no fit')

class Conversion {
  private readonly path: string[] = []
  /** Nested unions would otherwise try the same object an exponential number of times. */
  private trials: Map<AvroType, Map<unknown, unknown>> | undefined

  convert(type: AvroType, json: unknown, depth: number): unknown {
    if (json === null) return null
    if (depth > MAX_DEPTH) throw new RangeError()
    if (type instanceof OptionalType) return this.optional(type.branchFor(json), json, depth + 1)
    if (type instanceof UnionType) return this.choice(type, json, depth + 1)
    if (type instanceof ArrayType && Array.isArray(json))
      return json.map((item, index) => this.child(String(index), type.itemsType, item, depth + 1))
    if (type instanceof MapType && isObject(json)) {
      const value = { ...json }
      for (const name in value) value[name] = this.child(name, type.valuesType, value[name], depth + 1)
      return value
    }
    if (type instanceof RecordType && isObject(json)) {
      const value = { ...json }
      for (const { name, type: inner } of convertible(type))
        if (Object.hasOwn(value, name)) value[name] = this.child(name, inner, value[name], depth)
      return value
    }
    return scalar(type, json, this.path)
  }

  private child(step: string, type: AvroType, json: unknown, depth: number): unknown {
    this.path.push(step)
    try {
      return this.convert(type, json, depth)
    } finally {
      this.path.pop()
    }
  }

  private optional(branch: AvroType, json: unknown, depth: number): unknown {
    if (!names(json, branch)) return this.convert(branch, json, depth)
    const plain = this.attempt(branch, json, depth)
    return plain === NO_FIT ? this.convert(branch, contentOf(json), depth) : plain
  }

  private choice(union: UnionType, json: unknown, depth: number): unknown {
    const named = union.types.find((branch) => branch.branchName === soleKey(json))
    const candidates = named ? [named] : union.types.filter((branch) => names(json, branch))
    const tagged = candidates.length === 1 ? candidates[0] : undefined
    const content = tagged ? this.attempt(tagged, contentOf(json), depth) : NO_FIT
    if (content !== NO_FIT) return union.hold(tagged!, content)

    const fits = union.types
      .map((branch) => ({ branch, value: this.attempt(branch, json, depth) }))
      .filter(({ value }) => value !== NO_FIT)
    if (fits.length > 1 && isObject(json))
      throw misfit(this.path, `${describe(union)} (as it stands, it fits several of them)`, json)
    const unchanged = fits.find(
      ({ branch, value }) => (branch.typeName === 'float' ? Math.fround(value as number) : value) === json,
    )
    const best = unchanged ?? fits.find(({ branch }) => branch.typeName === 'double') ?? fits[0]
    if (best) return union.hold(best.branch, best.value)
    return tagged ? union.hold(tagged, this.child(tagged.branchName, tagged, contentOf(json), depth)) : json
  }

  private attempt(branch: AvroType, json: unknown, depth: number): unknown {
    this.trials ??= new Map()
    const known = this.trials.get(branch) ?? this.trials.set(branch, new Map()).get(branch)!
    if (typeof json === 'object' && known.has(json)) return known.get(json)
    let result: unknown = NO_FIT
    try {
      const value = this.convert(branch, json, depth)
      if (branch.isValid(value, { noUndeclaredFields: true })) result = value
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error
    }
    known.set(json, result)
    return result
  }
}

const AS_WRITTEN = ['string', 'boolean', 'enum', 'null']
const convertibleFields = new WeakMap<RecordType, RecordType['fields']>()

/** The fields whose JSON can differ from their value. */
function convertible(record: RecordType): RecordType['fields'] {
  let fields = convertibleFields.get(record)
  if (!fields) {
    fields = record.fields.filter(({ type }) => !AS_WRITTEN.includes(type.typeName))
    convertibleFields.set(record, fields)
  }
  return fields
}

/** Whether `json` is in Avro's JSON form for this branch, by its full or short name. */
function names(json: unknown, branch: AvroType): boolean {
  const key = soleKey(json)
  return key !== undefined && `.${branch.branchName}`.endsWith(`.${key}`)
}

function scalar(type: AvroType, json: unknown, path: readonly string[]): unknown {
  switch (type.typeName) {
    case 'int':
    case 'long': {
      if (typeof json !== 'string') return json
      const kind = timeKinds.get(type)
      // Tools quote longs to keep them exact. For a date or time, digits in quotes could be 20260131.
      if (kind) return parseTime(kind, json, path)
      return type.typeName === 'long' && /^-?\d{1,19}$/.test(json) ? narrowLong(BigInt(json)) : json
    }
    case 'float':
    case 'double':
      return json instanceof LongFraction ? Number(json.text) : floatFromJson(json)
    case 'bytes':
    case 'fixed':
      return bytes(json, path)
    case 'logical:decimal':
    case 'logical:big-decimal':
      if (json instanceof LongFraction) return json.text
      if (typeof json === 'bigint') return String(json)
      return typeof json === 'number' ? plainDigits(json) : json
    default:
      return json
  }
}

/** `String` writes small numbers with an exponent. */
function plainDigits(value: number): string {
  const [, sign, first, rest = '', exponent] = /^(-?)(\d)(?:\.(\d+))?e-(\d+)$/.exec(String(value)) ?? []
  return exponent ? `${sign}0.${'0'.repeat(Number(exponent) - 1)}${first}${rest}` : String(value)
}

function bytes(json: unknown, path: readonly string[]): unknown {
  if (typeof json === 'string') {
    if (/[\u0100-\uffff]/.test(json))
      throw misfit(path, 'bytes, as text with one character up to U+00FF for each', json)
    return Buffer.from(json, 'latin1')
  }
  const list = isObject(json) && json.type === 'Buffer' ? json.data : undefined
  const isBytes =
    Array.isArray(list) && list.every((item) => typeof item === 'number' && item === (item & 0xff))
  return isBytes ? Buffer.from(list as number[]) : json
}
