// The one place that names avsc's internals. avsc is pinned, and test/avro compares the results with stock avsc.
import { createRequire } from 'node:module'
import type { ReadTap, WriteTap } from './taps.js'

/** A schema's JSON, as far as Weir looks into it. */
export interface SchemaObject {
  type?: unknown
  name?: string
  namespace?: string | null
  fields?: { name: string; type: unknown; default?: unknown }[]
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
  omitRecordMethods: boolean
}

export interface ResolveOptions {
  ignoreNamespaces: boolean
  registry?: Record<string, Reader>
}

/** A type, or a resolver that reads one type as another. */
export interface Reader {
  _read(tap: ReadTap): unknown
}

export type FaultHook = (value: unknown, type: AvroType) => void

export interface Field {
  name: string
  type: AvroType
  doc?: string
}

export interface AvroType extends Reader {
  readonly typeName: string
  readonly branchName: string
  readonly name?: string
  readonly doc?: string
  isValid(value: unknown, options: { noUndeclaredFields: true; errorHook?: unknown }): boolean
  createResolver(writer: AvroType, options: ResolveOptions): Reader
  toBuffer(value: unknown): Buffer
  _write(tap: WriteTap, value: unknown): void
  _skip(tap: ReadTap): void
  _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean
  /** With `wrap: 2`, reads a field's default from the schema's JSON. */
  _copy(value: unknown, options?: { wrap?: number }): unknown
  _update(resolver: Reader, writer: AvroType, options: ResolveOptions): void
}

interface RecordBase extends AvroType {
  readonly fields: readonly Field[]
  field(name: string): Field | undefined
  _createConstructor(...flags: unknown[]): { prototype: object }
  _createWriter(): AvroType['_write']
  _checkFields(value: object): boolean
}

interface LogicalBase extends AvroType {
  readonly underlyingType: AvroType & { size?: number }
}

type Class<T = object> = new (schema?: unknown, options?: ParseOptions) => AvroType & T

// The package's index would also load its RPC, container and IDL code.
export const { Type, builtins } = createRequire(import.meta.url)('avsc/lib/types.js') as {
  Type: { forSchema(schema: unknown, options: ParseOptions): AvroType }
  builtins: Record<`${'Int' | 'Long' | 'Float' | 'Double' | 'String' | 'Bytes'}Type`, Class> & {
    EnumType: Class<{ symbols: readonly string[]; _indices: Record<string, number> }>
    FixedType: Class<{ size: number }>
    ArrayType: Class<{ itemsType: AvroType }>
    MapType: Class<{ valuesType: AvroType }>
    WrappedUnionType: Class<{ types: readonly AvroType[] }>
    RecordType: Class<RecordBase>
    LogicalType: Class<LogicalBase>
  }
}
