import { Type, type AvroType, type ParseOptions, type SchemaObject } from './avsc.js'
import { ArrayType, MapType, RecordType } from './containers.js'
import { logicalTypes } from './logical.js'
import { DoubleType, EnumType, FloatType, IntType, LongType } from './scalars.js'
import { StringType, timeKinds, UuidStringType } from './scalars.js'
import { ChoiceType, OptionalType } from './unions.js'

const CLASSES = new Map<unknown, new (schema: unknown, options: ParseOptions) => AvroType>([
  ['int', IntType],
  ['long', LongType],
  ['float', FloatType],
  ['double', DoubleType],
  ['string', StringType],
  ['enum', EnumType],
  ['array', ArrayType],
  ['map', MapType],
])

const TIME_KINDS = /^(int (date|time-millis)|long (time-micros|(local-)?timestamp-(millis|micros|nanos)))$/

/**
 * Has avsc parse a schema that stands alone, into Weir's subclasses of its types. A writer's defaults play no
 * part in reading, and registries hold many invalid ones, so they are left out.
 */
export function parseType(definition: unknown, role: 'reader' | 'writer' = 'reader'): AvroType {
  function typeHook(json: unknown, options: ParseOptions): AvroType | undefined {
    if (Array.isArray(json)) {
      const others = json.filter((branch) => branch !== 'null' && (branch as SchemaObject)?.type !== 'null')
      return new (others.length > 1 ? ChoiceType : OptionalType)(json, options)
    }
    if (typeof json !== 'object' || json === null) return undefined
    const schema = json as SchemaObject
    if (
      ['record', 'error', 'enum', 'fixed'].includes(schema.type as string) &&
      typeof schema.name !== 'string'
    )
      throw new Error(`${schema.type === 'enum' ? 'an enum' : `a ${schema.type as string}`} needs a "name"`)
    if (schema.type === 'record' || schema.type === 'error')
      return new RecordType(record(schema, role), options)
    if (schema.type === 'string' && schema.logicalType === 'uuid') return new UuidStringType()
    const Class = CLASSES.get(schema.type)
    const type = Class && new Class(schema, options)
    if (type && TIME_KINDS.test(`${type.typeName} ${schema.logicalType}`))
      timeKinds.set(type, schema.logicalType!)
    return type
  }
  return Type.forSchema(definition, { typeHook, logicalTypes, registry: Object.create(null) as object })
}

function record(schema: SchemaObject, role: 'reader' | 'writer'): SchemaObject {
  if (!Array.isArray(schema.fields)) throw new Error(`the record ${schema.name} needs a list of "fields"`)
  const fields = schema.fields.map((field) => {
    if (field?.type === undefined) throw new Error(`each field of ${schema.name} needs a "name" and a "type"`)
    if (!Array.isArray(field.aliases ?? [])) throw new Error(`the aliases of ${field.name} must be a list`)
    return role === 'writer' ? { ...field, default: undefined } : field
  })
  // A dotted name overrides "namespace", which avsc forgets for the types inside the record.
  return { ...schema, fields, namespace: schema.name!.includes('.') ? undefined : schema.namespace }
}
