// The fields that a schema has, in any format, without loading that format's library.
import { describedBy, JsonShape } from './json-shape.js'
import { formatted, type Schema } from './schema.js'

export interface Outline {
  readonly integer: boolean
  /** Undefined for what is not a record. */
  fields(): Map<string, Outline> | undefined
}

/** Undefined if the schema does not say what fields it has. */
export function outlineOf(schema: Schema): Outline | undefined {
  const { format, definition } = formatted(schema)
  switch (format) {
    case 'avro':
      return ofAvro(definition, definition)
    case 'protobuf':
      return definition.fields && ofProtobuf(definition.message, definition.fields)
    case 'one-of':
      return merged(Object.values(definition.members).flatMap((member) => outlineOf(member) ?? []))
    default: {
      const described = format === 'json' ? describedBy(definition) : definition
      const outline = described && ofJson(JsonShape.of(described))
      return outline?.fields() && outline
    }
  }
}

interface AvroJson {
  readonly name?: string
  readonly type?: unknown
  readonly fields?: { name: string; type: unknown }[]
}

function ofAvro(type: unknown, root: object): Outline {
  if (Array.isArray(type)) {
    const [only, ...more] = (type as unknown[]).filter((branch) => branch !== 'null')
    return ofAvro(more.length === 0 ? only : undefined, root)
  }
  const named = typeof type === 'string' ? type : (type as AvroJson | undefined)?.type
  return {
    integer: named === 'int' || named === 'long',
    fields() {
      const record = typeof type === 'string' ? avroRecord(root, type) : (type as AvroJson | undefined)
      return record?.fields && new Map(record.fields.map(({ name, type }) => [name, ofAvro(type, root)]))
    },
  }
}

function avroRecord(json: unknown, name: string): AvroJson | undefined {
  if (typeof json !== 'object' || json === null) return undefined
  const record = json as AvroJson
  if (record.fields && record.name?.split('.').at(-1) === name.split('.').at(-1)) return record
  return Object.values(json).reduce<AvroJson | undefined>(
    (found, part) => found ?? avroRecord(part, name),
    undefined,
  )
}

function ofProtobuf(
  type: string,
  messages: Readonly<Record<string, Readonly<Record<string, string>>>>,
): Outline {
  return {
    integer: /^(?:[su]?int|s?fixed)(?:32|64)$/.test(type),
    fields: () =>
      Object.hasOwn(messages, type)
        ? new Map(Object.entries(messages[type]!).map(([name, inner]) => [name, ofProtobuf(inner, messages)]))
        : undefined,
  }
}

function ofJson({ types, fields }: JsonShape): Outline {
  return {
    integer: !types.has('string') && (types.has('integer') || types.has('number')),
    fields: () =>
      fields.size > 0 ? new Map([...fields].map(([name, shape]) => [name, ofJson(shape)])) : undefined,
  }
}

function merged(outlines: readonly Outline[]): Outline | undefined {
  if (outlines.length === 0) return undefined
  return {
    integer: outlines.every(({ integer }) => integer),
    fields() {
      const all = outlines.flatMap((outline) => [...(outline.fields() ?? [])])
      const named = (wanted: string) =>
        merged(all.flatMap(([name, field]) => (name === wanted ? field : [])))!
      return all.length > 0 ? new Map(all.map(([name]) => [name, named(name)])) : undefined
    },
  }
}

/** The part that a dotted path leads to. */
export function partAt(outline: Outline | undefined, path: string): Outline | undefined {
  return path.split('.').reduce((part, name) => part?.fields()?.get(name), outline)
}
