// Generates the code that checks and writes a schema's values in one pass.
import { isObject, soleKey } from '../values/plain.js'
import type { AvroType } from './avsc.js'
import type { ArrayType, MapType, RecordType } from './containers.js'
import { underlying } from './logical.js'
import { kindOf } from './matching.js'
import { DESCEND, Program } from './program.js'
import { refuse, StringType, type EnumType } from './scalars.js'
import type { WriteTap } from './taps.js'
import { ChoiceType, UnionType } from './unions.js'

/** Throws at the first invalid part, without saying where it is: `explain` does that. */
export type Writer = (tap: WriteTap, value: unknown) => void

const WRITES: Record<string, string> = {
  boolean: 'writeBoolean',
  int: 'writeLong',
  long: 'writeLong',
  float: 'writeFloat',
  double: 'writeDouble',
  string: 'writeString',
  bytes: 'writeBytes',
  fixed: 'out.append',
}

const writers = new WeakMap<AvroType, Writer>()

export function writerOf(type: AvroType): Writer {
  let writer = writers.get(type)
  if (!writer) {
    const program = new Program()
    const write = new Encoding(program).write(type, 'value')
    writer = program.compile<Writer>(`(tap, value) => { const depth = tap.items = 0; ${write} }`)
    writers.set(type, writer)
  }
  return writer
}

/** Each method returns a statement. */
class Encoding {
  private readonly records = new Map<AvroType, string>()
  private readonly refuse: string
  private readonly isObject: string

  constructor(private readonly program: Program) {
    this.refuse = `${program.constant(refuse)}()`
    this.isObject = `${program.constant(isObject)}(value)`
  }

  /** `value` is a variable's name. */
  write(type: AvroType, value: string): string {
    const { program } = this
    const kind = kindOf(type)
    if (kind === 'null') return `if (${value} !== null) ${this.refuse}`
    if (kind === 'enum') {
      const indexes = new Map((type as EnumType).symbols.map((symbol, index) => [symbol, index]))
      return `tap.out.varint(${program.constant(indexes)}.get(${value}) ?? ${this.refuse})`
    }
    const method = WRITES[kind]
    if (!method) return `${this.functionFor(type)}(tap, ${value}, depth)`
    if (underlying(type) !== type) return `tap.${method}(${program.constant(type)}._toValue(${value}))`
    // `writeString` finds half a surrogate pair for less than `_check` would pay.
    const isValid =
      type instanceof StringType
        ? `typeof ${value} === 'string'`
        : `${program.constant(type)}._check(${value})`
    return `tap.${method}(${isValid} ? ${value} : ${this.refuse})`
  }

  private functionFor(type: AvroType): string {
    return (
      this.records.get(type) ??
      this.program.define('tap, value, depth', (name) => {
        if (type instanceof UnionType) return this.union(type)
        if (type.typeName === 'array') return this.array(type as ArrayType)
        if (type.typeName === 'map') return this.map(type as MapType)
        this.records.set(type, name)
        return this.record(type as RecordType)
      })
    )
  }

  private record(type: RecordType): string[] {
    const { program } = this
    const fields = type.fields.flatMap((field, index) => {
      const [name, fallback] = [program.literal(field.name), field.defaultValue()]
      const own = field.name in Object.prototype ? `!Object.hasOwn(value, ${name}) ? undefined : ` : ''
      return [
        `let v${index} = ${own}value[${name}]`,
        fallback === undefined ? '' : `if (v${index} === undefined) v${index} = ${program.literal(fallback)}`,
        this.write(field.type, `v${index}`),
      ]
    })
    // Fields usually come in the schema's order, which takes no look-up to confirm.
    const names = program.constant(type.fields.map(({ name }) => name))
    const isUnknown = `name !== ${names}[count++] && !${program.constant(type)}.has(name)`
    return [
      'let count = 0',
      `for (const name in value) if (${isUnknown}) ${this.refuse}`,
      `if (count === 0 && !${this.isObject}) ${this.refuse}`,
      ...fields,
    ]
  }

  private array({ itemsType }: ArrayType): string[] {
    return [
      `if (!Array.isArray(value)) ${this.refuse}`,
      ...this.block('value', this.write(itemsType, 'item')),
    ]
  }

  private map({ valuesType }: MapType): string[] {
    return [
      `const names = ${this.isObject} ? Object.keys(value) : ${this.refuse}`,
      ...this.block(
        'names',
        `tap.writeString(item); const held = value[item]; ${this.write(valuesType, 'held')}`,
      ),
    ]
  }

  private block(list: string, write: string): string[] {
    return [
      DESCEND,
      `tap.writeBlock(${list}.length)`,
      `for (let at = 0; at < ${list}.length; at++) { const item = ${list}[at]; ${write} }`,
      'tap.out.byte(0)',
    ]
  }

  private union(type: UnionType): string[] {
    const { program } = this
    const isWrapped = type instanceof ChoiceType
    const branches = type.types.map((branch, index) => {
      const name = program.literal(branch.branchName)
      if (branch.typeName === 'null') return `if (value === null) return tap.out.varint(${index})`
      const [test, held] = isWrapped ? [`name === ${name}`, `value[${name}]`] : ['value !== null', 'value']
      return `if (${test}) { tap.out.varint(${index}); const held = ${held}; ${this.write(branch, 'held')}; return }`
    })
    return [
      DESCEND,
      isWrapped ? `const name = ${program.constant(soleKey)}(value)` : '',
      ...branches,
      this.refuse,
    ]
  }
}
