// The rules of schema resolution: which part of a reader's schema takes which part of a writer's.
import type { AvroType, Field } from './avsc.js'
import { DecimalType, underlying } from './logical.js'
import { timeKinds } from './scalars.js'

export const PROMOTIONS: Record<string, readonly string[]> = {
  int: ['long', 'float', 'double'],
  long: ['float', 'double'],
  float: ['double'],
  string: ['bytes'],
  bytes: ['string'],
}

/** How the type is laid out in bytes. */
export function kindOf(type: AvroType): string {
  const { typeName } = underlying(type)
  return typeName === 'error' ? 'record' : typeName.replace(':wrapped', '')
}

/** Whether two types that are not unions go together, whatever their fields, items and symbols. */
export function matches(writer: AvroType, reader: AvroType): boolean {
  if (writer instanceof DecimalType && reader instanceof DecimalType)
    return writer.scale <= reader.scale && writer.precision - writer.scale <= reader.precision - reader.scale
  return (
    likeness(writer, reader) > 0 &&
    underlying(writer).size === underlying(reader).size &&
    keepsMeaning(writer, reader)
  )
}

/** The writer's own branch if the union has it, and only then the first that it can be promoted to. */
export function branchFor(writer: AvroType, branches: readonly AvroType[]): AvroType | undefined {
  const ranks = branches.map((branch) => likeness(writer, branch))
  const best = Math.max(...ranks)
  const closest = branches.filter((_, index) => best === ranks[index])
  return closest.find((branch) => matches(writer, branch)) ?? (best > 0 ? closest[0] : undefined)
}

/** The writer's field that fills `field`, one of the reader's `fields`. */
export function sourceOf(
  field: Field,
  fields: readonly Field[],
  written: readonly Field[],
): Field | undefined {
  const named = (name: string) => written.find((other) => other.name === name)
  const own = named(field.name)
  if (!own) return field.aliases.map(named).find(Boolean)
  // An alias renames the writer's field, which frees the old name for a new field.
  const isRenamed = fields.some((other) => other.aliases.includes(field.name) && !named(other.name))
  return isRenamed && field.defaultValue() !== undefined ? undefined : own
}

/** A type, for a message. */
export function labelOf(type: AvroType): string {
  if (type instanceof DecimalType) return `decimal(${type.precision}, ${type.scale})`
  const { name, size } = underlying(type)
  if (type.typeName.startsWith('logical:')) return type.typeName.slice('logical:'.length)
  if (size !== undefined) return `${name} (${size} bytes)`
  return timeKinds.get(type) ?? name ?? kindOf(type)
}

/** 0 for types that have nothing to do with each other. */
function likeness(writer: AvroType, reader: AvroType): number {
  if (kindOf(writer) !== kindOf(reader)) return PROMOTIONS[kindOf(writer)]?.includes(kindOf(reader)) ? 1 : 0
  const written = underlying(writer).name
  const { name, aliases = [] } = underlying(reader)
  if (written === name) return 4
  if (aliases.includes(written!)) return 3
  return [name, ...aliases].some((other) => shortName(other) === shortName(written)) ? 2 : 0
}

function shortName(name: string | undefined): string | undefined {
  return name?.split('.').at(-1)
}

/** Avro's rules ignore logical types, and would read microseconds as milliseconds, or a decimal as a string. */
function keepsMeaning(writer: AvroType, reader: AvroType): boolean {
  const [written, wanted] = [timeKinds.get(writer), timeKinds.get(reader)]
  if (written && wanted) return written === wanted
  if (underlying(reader) === reader) return underlying(writer) === writer || kindOf(writer) === kindOf(reader)
  // Any 16 bytes are a UUID, but plain bytes do not say where a decimal's point is.
  return (
    writer.typeName === reader.typeName || (reader.typeName === 'logical:uuid' && writer.typeName === 'fixed')
  )
}
