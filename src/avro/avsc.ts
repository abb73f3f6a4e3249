// The one place that names avsc's internals. avsc is pinned, and test/avro compares the results with stock avsc.
import { createRequire } from 'node:module'
import type { ReadTap } from './taps.js'

/** A schema's JSON, as far as Weir looks into it. */
export interface SchemaObject {
  type?: unknown
  name?: string
  namespace?: string | null
  fields?: { name: string; type: unknown; default?: unknown; aliases?: unknown }[]
  items?: unknown
  values?: unknown
  size?: number
  logicalType?: string
  precision?: number
  scale?: number
}

export interface ParseOptions {
  typeHook(schema: unknown, options: ParseOptions): AvroType | undefined
  logicalTypes: object
  registry: object
}

/** With `wrap: 2`, the value is a field's default in the schema's JSON. */
export interface CopyOptions {
  wrap?: number
}

/** From `readerOf`. `readFramed` also takes a type, for that type's own bytes. */
export interface Reader {
  _read(tap: ReadTap): unknown
}

export type FaultHook = (value: unknown, type: AvroType) => void

export interface Field {
  name: string
  type: AvroType
  aliases: readonly string[]
  doc?: string
  /** A fresh copy, or undefined if the field has no default. */
  defaultValue(): unknown
}

export interface AvroType extends Reader {
  readonly typeName: string
  readonly branchName: string
  readonly name?: string
  readonly aliases?: readonly string[]
  readonly doc?: string
  isValid(value: unknown, options: { noUndeclaredFields: true; errorHook?: unknown }): boolean
  _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean
  _copy(value: unknown, options?: CopyOptions): unknown
}

interface RecordBase extends AvroType {
  readonly fields: readonly Field[]
  field(name: string): Field | undefined
}

interface LogicalBase extends AvroType {
  readonly underlyingType: AvroType & { size?: number }
}

type Class<T = object> = new (schema?: unknown, options?: ParseOptions) => AvroType & T

// The package's index would also load its RPC, container and IDL code.
export const { Type, builtins } = createRequire(import.meta.url)('avsc/lib/types.js') as {
  Type: Class & { forSchema(schema: unknown, options: ParseOptions): AvroType }
  builtins: Record<`${'Int' | 'Long' | 'Float' | 'Double' | 'String' | 'Bytes'}Type`, Class> & {
    EnumType: Class<{ symbols: readonly string[]; default?: string; _indices: Record<string, number> }>
    FixedType: Class<{ size: number }>
    ArrayType: Class<{ itemsType: AvroType }>
    MapType: Class<{ valuesType: AvroType }>
    WrappedUnionType: Class<{ types: readonly AvroType[] }>
    RecordType: Class<RecordBase>
    LogicalType: Class<LogicalBase>
  }
}

/** avsc keeps names as the keys of plain objects, where `constructor` would be there from the start. */
export function withoutPrototype(Class: { prototype: object }, table: string): void {
  Object.defineProperty(Class.prototype, table, {
    set(this: object) {
      Object.defineProperty(this, table, { value: Object.create(null) })
    },
  })
}
