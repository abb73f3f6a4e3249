// Joins schemas that use each other's names, from files or from a registry's references. Needs no avsc.
import { isDeepStrictEqual } from 'node:util'
import type { SchemaObject } from './avsc.js'

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string']
const NAMED: unknown[] = ['record', 'error', 'enum', 'fixed']
const KINDS = [...PRIMITIVES, ...NAMED, 'array', 'map']

/** A schema's JSON, and where it came from. */
export interface Source {
  readonly origin: string
  readonly json: unknown
}

interface Definition {
  readonly source: Source
  readonly schema: SchemaObject
  readonly namespace: string
}

/** The named types of a set of sources. */
export class Names {
  private readonly definitions = new Map<string, Definition[]>()

  add(source: Source): void {
    const visit = (json: unknown, outer: string): unknown => {
      if (!isNamed(json)) return mapChildren(json, (child) => visit(child, outer))
      const { fullName, namespace } = nameOf(json, outer)
      this.definitions.set(fullName, [
        ...(this.definitions.get(fullName) ?? []),
        { source, schema: json, namespace },
      ])
      return mapChildren(json, (child) => visit(child, namespace))
    }
    visit(source.json, '')
  }

  /** `root`, with each name defined where it is first used. One that stands alone already is unchanged. */
  standAlone(source: Source, root: unknown = source.json): unknown {
    const written = new Map<string, SchemaObject>()
    const visit = (json: unknown, outer: string, from: Source): unknown => {
      if (typeof json === 'string') {
        if (PRIMITIVES.includes(json)) return json
        const fullName = qualify(json, outer)
        if (written.has(fullName)) return json
        const { schema, namespace, source } = this.find(fullName, from)
        return visit({ ...schema, namespace }, outer, source)
      }
      checkKind(json)
      if (!isNamed(json)) return mapChildren(json, (child) => visit(child, outer, from))
      const { fullName, namespace } = nameOf(json, outer)
      const earlier = written.get(fullName)
      if (earlier && !same(earlier, json)) throw new Error(`${fullName} is defined twice, in different ways`)
      if (earlier) return fullName
      written.set(fullName, json)
      return mapChildren(json, (child) => visit(child, namespace, from))
    }
    return visit(root, '', source)
  }

  private find(fullName: string, from: Source): Definition {
    const all = this.definitions.get(fullName) ?? []
    const own = all.find(({ source }) => source === from)
    if (own) return own
    const [first] = all
    if (!first) {
      const short = fullName.slice(fullName.lastIndexOf('.') + 1)
      const near = [...this.definitions.keys()].find((name) => name.endsWith(`.${short}`))
      const hint = near ? `Did you mean "${near}"?` : `Define it, or use one of: ${PRIMITIVES.join(', ')}`
      throw new Error(`the type "${fullName}" is not defined. ${hint}`)
    }
    const other = all.find(({ schema }) => !same(schema, first.schema))
    if (other)
      throw new Error(
        `${fullName} has different definitions in ${first.source.origin} and ${other.source.origin}`,
      )
    return first
  }
}

function isNamed(json: unknown): json is SchemaObject & { name: string } {
  const { type, name } = (json ?? {}) as SchemaObject
  return NAMED.includes(type) && typeof name === 'string'
}

function checkKind(json: unknown): void {
  if (Array.isArray(json)) return
  const { type } = (json ?? {}) as SchemaObject
  if (typeof type !== 'string')
    throw new Error('a type must be a name, a list, or an object whose "type" is text')
  if (!KINDS.includes(type))
    throw new Error(
      `"${type}" is not a kind of type. To use a named type, write "${type}" in place of {"type": "${type}"}`,
    )
}

export function qualify(name: string, namespace: string): string {
  return name.includes('.') || !namespace ? name.replace(/^\./, '') : `${namespace}.${name}`
}

function nameOf(
  schema: SchemaObject & { name: string },
  outer: string,
): { fullName: string; namespace: string } {
  const fullName = qualify(schema.name, schema.namespace === undefined ? outer : (schema.namespace ?? ''))
  return { fullName, namespace: fullName.slice(0, Math.max(0, fullName.lastIndexOf('.'))) }
}

function same(one: SchemaObject, other: SchemaObject): boolean {
  const placeless = { name: '', namespace: '', doc: '' }
  return isDeepStrictEqual({ ...one, ...placeless }, { ...other, ...placeless })
}

/** A copy with `change` applied to each type directly inside. What is malformed is left for avsc to refuse. */
function mapChildren(json: unknown, change: (child: unknown) => unknown): unknown {
  if (Array.isArray(json)) return json.map(change)
  const schema = (json ?? {}) as SchemaObject
  if (schema.type === 'array' && schema.items) return { ...schema, items: change(schema.items) }
  if (schema.type === 'map' && schema.values) return { ...schema, values: change(schema.values) }
  if (!Array.isArray(schema.fields)) return json
  return {
    ...schema,
    fields: schema.fields.map((field) => (field?.type ? { ...field, type: change(field.type) } : field)),
  }
}
