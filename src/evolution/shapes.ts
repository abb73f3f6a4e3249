import type { SchemaObject } from '../avro/avsc.js'
import { qualify } from '../avro/stand-alone.js'

/** What decides whether an Avro type can be read as another. Named types may contain themselves. */
export interface Shape {
  /** A primitive's name, or record, enum, fixed, array, map or union. */
  readonly kind: string
  readonly json: SchemaObject
  /** Without its namespace, which Avro ignores when it reads. */
  readonly name?: string
  readonly fullName?: string
  readonly fields: Field[]
  /** A union's branches, an array's items or a map's values. */
  readonly inner: Shape[]
}

export interface Field {
  readonly name: string
  readonly aliases: readonly string[]
  readonly hasDefault: boolean
  readonly shape: Shape
}

/** `definition` must be valid and stand alone. `named` gets each type that it defines, by full name. */
export function shapeOf(definition: unknown, named = new Map<string, Shape>()): Shape {
  const visit = (given: unknown, outer: string): Shape => {
    if (Array.isArray(given))
      return { kind: 'union', json: {}, fields: [], inner: given.map((branch) => visit(branch, outer)) }
    const json = (typeof given === 'string' ? { type: given } : given) as SchemaObject
    if (typeof json.type !== 'string') return visit(json.type, outer)
    const kind = json.type === 'error' ? 'record' : json.type
    if (!['record', 'enum', 'fixed'].includes(kind)) {
      const content = kind === 'array' ? [json.items] : kind === 'map' ? [json.values] : []
      const known = named.get(qualify(kind, outer)) ?? named.get(kind)
      return known ?? { kind, json, fields: [], inner: content.map((type) => visit(type, outer)) }
    }
    const fullName = qualify(json.name!, json.namespace === undefined ? outer : (json.namespace ?? ''))
    const shape: Shape = { kind, json, name: shortName(fullName), fullName, fields: [], inner: [] }
    named.set(fullName, shape)
    const namespace = fullName.slice(0, Math.max(0, fullName.lastIndexOf('.')))
    for (const field of json.fields ?? []) {
      shape.fields.push({
        name: field.name,
        aliases: aliasesOf(field),
        hasDefault: field.default !== undefined,
        shape: visit(field.type, namespace),
      })
    }
    return shape
  }
  return visit(definition, '')
}

/** Whether `reader` has the name of `writer`, or has it as an alias. */
export function answersTo(reader: Shape, writer: Shape): boolean {
  return reader.name === writer.name || aliasesOf(reader.json).map(shortName).includes(writer.name!)
}

function aliasesOf(json: object): string[] {
  return (json as { aliases?: string[] }).aliases ?? []
}

function shortName(name: string): string {
  return name.slice(name.lastIndexOf('.') + 1)
}
