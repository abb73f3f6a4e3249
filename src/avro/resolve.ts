// Generates the code that reads one schema's bytes as another's values. A schema's own reader is no special case.
import { BadRecord, SchemaMismatch } from '../base/errors.js'
import { put } from '../values/plain.js'
import type { AvroType, Reader } from './avsc.js'
import type { ArrayType, MapType, RecordType } from './containers.js'
import { DecimalType, underlying } from './logical.js'
import { branchFor, kindOf, labelOf, matches, sourceOf } from './matching.js'
import { DESCEND, key, Program } from './program.js'
import type { EnumType } from './scalars.js'
import { ChoiceType, UnionType } from './unions.js'

const READS: Record<string, string> = {
  null: 'null',
  boolean: 'tap.readBoolean()',
  int: 'tap.readInt()',
  long: 'tap.readLong()',
  float: 'tap.readFloat()',
  double: 'tap.readDouble()',
  string: 'tap.readString()',
  bytes: 'tap.readBytes()',
}

const readers = new WeakMap<AvroType, Reader>()

/**
 * Reads what `writer` wrote as values of `reader`. Throws if a part that every value has cannot be read. What
 * only some values have (a branch, a symbol, an item) throws a `SchemaMismatch` when it is met.
 */
export function readerOf(writer: AvroType, reader: AvroType): Reader {
  const program = new Program()
  const value = new Resolution(program).read(writer, reader, { name: 'the value', always: true })
  return program.compile(`{ _read(tap) { const depth = tap.items = 0; return ${value} } }`)
}

/** Reads a type's own bytes. */
export function ownReader(type: AvroType): Reader {
  return readers.get(type) ?? readers.set(type, readerOf(type, type)).get(type)!
}

interface Place {
  readonly name: string
  /** Whether every value gets here. */
  readonly always: boolean
}

/** Each method returns an expression. With no reader, it only moves past the value. */
class Resolution {
  private readonly records = new Map<AvroType, Map<AvroType | undefined, string>>()

  constructor(private readonly program: Program) {}

  read(writer: AvroType, reader: AvroType | undefined, place: Place): string {
    if (writer instanceof UnionType) return this.union(writer, reader, { ...place, always: false })
    if (reader instanceof UnionType) return this.branch(writer, reader, place)
    if (reader && !matches(writer, reader))
      return this.refuse(
        place,
        `was written as ${labelOf(writer)}, which cannot be read as ${labelOf(reader)}`,
      )
    switch (kindOf(writer)) {
      case 'record':
        return this.record(writer as RecordType, reader as RecordType | undefined, place)
      case 'enum':
        return this.symbol(writer as EnumType, (reader ?? writer) as EnumType, place)
      case 'array': {
        const item = this.item((writer as ArrayType).itemsType, (reader as ArrayType)?.itemsType, place)
        return this.blocks('[]', reader ? `value.push(${item})` : item)
      }
      case 'map': {
        const item = this.item((writer as MapType).valuesType, (reader as MapType)?.valuesType, place)
        const entry = reader && `${this.program.constant(put)}(value, tap.readString(), ${item})`
        return this.blocks('{}', entry ?? `tap.skipBytes(), ${item}`)
      }
      default:
        return this.scalar(writer, reader)
    }
  }

  private scalar(writer: AvroType, reader: AvroType | undefined): string {
    const [from, { size }] = [kindOf(writer), underlying(writer)]
    const isSized = from === 'string' || from === 'bytes'
    if (!reader) return isSized ? 'tap.skipBytes()' : (READS[from] ?? `tap.skip(${size})`)
    const to = kindOf(reader)
    if (reader instanceof DecimalType) {
      const scale = (writer as DecimalType).scale
      return `${this.program.constant(reader)}.read(tap, ${size ?? 'tap.readSize()'}, ${scale})`
    }
    const value = READS[isSized ? to : from] ?? `tap.readFixed(${size})`
    if (underlying(reader) !== reader) return `${this.program.constant(reader)}._fromValue(${value})`
    if (to === 'float' && from !== to) return `${this.program.constant(nearestFloat)}(${value})`
    return to === 'double' && from === 'long' ? `Number(${value})` : value
  }

  private record(writer: RecordType, reader: RecordType | undefined, { always }: Place): string {
    const known = this.records.get(writer) ?? this.records.set(writer, new Map()).get(writer)!
    if (!known.has(reader)) {
      this.program.define('tap, depth', (name) => {
        known.set(reader, name)
        return this.fields(writer, reader, always)
      })
    }
    return `${known.get(reader)}(tap, depth)`
  }

  private fields(writer: RecordType, reader: RecordType | undefined, always: boolean): string[] {
    const wanted = reader?.fields ?? []
    const sources = wanted.map((field) => sourceOf(field, wanted, writer.fields))
    const placeOf = (name: string) => ({ name: `${(reader ?? writer).name}.${name}`, always })
    const lines = writer.fields.map((written) => {
      const place = placeOf(written.name)
      const reads = wanted.flatMap(({ type }, index) =>
        sources[index] === written ? [`const v${index} = ${this.read(written.type, type, place)}`] : [],
      )
      if (reads.length > 1) return `var start = tap.position; ${reads.join('; tap.position = start; ')}`
      return reads[0] ?? this.read(written.type, undefined, place)
    })
    const entries = wanted.map((field, index) => {
      if (sources[index]) return `${key(field.name)}: v${index}`
      const fallback = field.defaultValue()
      if (fallback !== undefined) return `${key(field.name)}: ${this.program.literal(fallback)}`
      return `_: ${this.refuse(placeOf(field.name), 'was not written, and has no default')}`
    })
    return [...lines, `return {${entries.join()}}`]
  }

  private symbol(writer: EnumType, reader: EnumType, place: Place): string {
    const symbols = writer.symbols.map((symbol) => (reader._check(symbol) ? symbol : reader.default))
    const fail = (index: number): never => {
      if (!(index in symbols)) throw new BadRecord(`invalid ${writer.name} enum index: ${index}`)
      throw mismatch(
        place,
        `is '${writer.symbols[index]}', which ${reader.name} lacks, and it has no default`,
      )
    }
    return this.call([
      'const index = tap.varint()',
      `return ${this.program.constant(symbols)}[index] ?? ${this.program.constant(fail)}(index)`,
    ])
  }

  private item(writer: AvroType, reader: AvroType | undefined, { name }: Place): string {
    return this.read(writer, reader, { name: `an item of ${name}`, always: false })
  }

  /** The value grows item by item, so that a corrupt count reserves nothing. */
  private blocks(empty: string, add: string): string {
    const loop = `for (let count; (count = tap.readBlock()); ) while (count--) ${add}`
    return this.call([DESCEND, `const value = ${empty}`, loop, 'return value'])
  }

  private union(writer: UnionType, reader: AvroType | undefined, place: Place): string {
    const cases = writer.types.map(
      (branch, index) => `case ${index}: return ${this.read(branch, reader, place)}`,
    )
    return this.call([
      DESCEND,
      'const index = tap.varint()',
      `switch (index) { ${cases.join(';\n')} }`,
      `throw new ${this.program.constant(BadRecord)}('invalid union index: ' + index)`,
    ])
  }

  private branch(writer: AvroType, reader: UnionType, place: Place): string {
    const branch = branchFor(writer, reader.types)
    if (!branch) {
      const known = reader.types.map(labelOf).join(', ')
      return this.refuse(place, `was written as ${labelOf(writer)}, which is none of: ${known}`)
    }
    const value = this.read(writer, branch, place)
    const isWrapped = reader instanceof ChoiceType && branch.typeName !== 'null'
    return isWrapped ? `{${key(branch.branchName)}: ${value}}` : value
  }

  private call(lines: string[]): string {
    return `${this.program.define('tap, depth', () => lines)}(tap, depth)`
  }

  private refuse(place: Place, reason: string): string {
    if (place.always) throw new Error(`${place.name} ${reason}`)
    const fail = (): never => {
      throw mismatch(place, reason)
    }
    return `${this.program.constant(fail)}()`
  }
}

function mismatch(place: Place, reason: string): SchemaMismatch {
  return new SchemaMismatch(`${place.name} ${reason}. Update your schema to take what the producer writes.`)
}

function nearestFloat(value: number | bigint): number {
  // Folds the bits that a double lacks into one that it has, so as not to round twice.
  return Math.fround(typeof value === 'number' ? value : Number((value | ((value & 2047n) + 2047n)) & ~2047n))
}
