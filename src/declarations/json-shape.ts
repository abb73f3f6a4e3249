// What a JSON Schema says of a value's structure, with its references and combinations followed.
import { posix } from 'node:path'
import type { JsonSchemaDefinition, StandardSchema } from './schema.js'

export interface JsonNode {
  readonly [keyword: string]: unknown
  readonly title?: string
  readonly description?: string
  readonly type?: string | string[]
  readonly enum?: unknown[]
  readonly required?: string[]
  readonly properties?: Record<string, JsonNode | boolean>
  readonly patternProperties?: Record<string, JsonNode | boolean>
  readonly additionalProperties?: JsonNode | boolean
  readonly items?: JsonNode | boolean | (JsonNode | boolean)[]
  readonly prefixItems?: (JsonNode | boolean)[]
  readonly allOf?: JsonNode[]
  readonly anyOf?: JsonNode[]
  readonly oneOf?: JsonNode[]
}

/** A part of a schema, and the name of the document that it is in: '' for the main one. */
export interface Place {
  readonly node: JsonNode
  readonly document: string
}

/** The name of the document that a `$ref` in `from` leads to. */
export function documentOf(ref: string, from: string, { schema, references }: JsonSchemaDefinition): string {
  const [target = ''] = ref.split('#')
  if (target === '') return from
  if (target === (schema as JsonNode).$id) return ''
  const beside = posix.join(posix.dirname(from), target)
  const byId = Object.keys(references).find((name) => (references[name] as JsonNode).$id === target)
  return byId ?? (beside in references ? beside : target)
}

/** Undefined for what only a validator follows, such as an anchor. */
export function follow(ref: string, from: string, definition: JsonSchemaDefinition): Place | undefined {
  const document = documentOf(ref, from, definition)
  const [anchor, ...steps] = decodeURIComponent(ref.split('#')[1] ?? '').split('/')
  let node: unknown = document === '' ? definition.schema : definition.references[document]
  for (const step of steps)
    node = (node as JsonNode | undefined)?.[step.replace(/~1/g, '/').replace(/~0/g, '~')]
  return !anchor && node && typeof node === 'object' ? { node: node as JsonNode, document } : undefined
}

interface Part extends Place {
  /** Whether it applies to every value, and not only in one branch. */
  readonly certain: boolean
}

export class JsonShape {
  readonly types = new Set<string>()
  /** The values that it is limited to, if it is. */
  readonly values: unknown[] | undefined
  readonly required = new Set<string>()
  readonly defaults = new Map<string, unknown>()
  /** Whether an object may have fields that are not named: the schema names none, or allows others outright. */
  readonly open: boolean
  readonly patterns: RegExp[]
  readonly fields = new Map<string, JsonShape>()
  readonly rest: JsonShape | undefined
  readonly items: JsonShape | undefined

  static of(definition: JsonSchemaDefinition): JsonShape {
    const root = { node: definition.schema as JsonNode, document: '', certain: true }
    return new JsonShape(partsOf([root], definition), definition, [])
  }

  private constructor(
    private readonly parts: readonly Part[],
    definition: JsonSchemaDefinition,
    made: JsonShape[],
  ) {
    made.push(this)
    const inner = (pick: (node: JsonNode) => unknown): JsonShape | undefined => {
      const starts = parts.flatMap((part) =>
        [pick(part.node) ?? []].flat().map((node) => ({ ...part, node: node as JsonNode })),
      )
      if (starts.length === 0) return undefined
      const all = partsOf(starts, definition)
      const same = (shape: JsonShape): boolean =>
        shape.parts.length === all.length &&
        shape.parts.every(({ node, certain }, at) => node === all[at]!.node && certain === all[at]!.certain)
      return made.find(same) ?? new JsonShape(all, definition, made)
    }
    for (const { node, certain } of parts) {
      for (const type of [node.type ?? []].flat()) this.types.add(type)
      if (certain && Array.isArray(node.required)) for (const name of node.required) this.required.add(name)
      if (certain) this.values ??= 'const' in node ? [node.const] : node.enum
    }
    const nodes = parts.map(({ node }) => node)
    this.open =
      nodes.every((node) => !node.properties && node.additionalProperties !== false) ||
      nodes.some((node) => node.additionalProperties || node.unevaluatedProperties)
    this.patterns = nodes.flatMap((node) =>
      Object.keys(node.patternProperties ?? {}).map((pattern) => new RegExp(pattern, 'u')),
    )
    for (const name of new Set(nodes.flatMap((node) => Object.keys(node.properties ?? {})))) {
      const field = inner(({ properties = {} }) => (Object.hasOwn(properties, name) ? properties[name] : []))!
      const giver = field.parts.find(({ node, certain }) => certain && 'default' in node)
      if (giver) this.defaults.set(name, giver.node.default)
      this.fields.set(name, field)
    }
    this.rest = inner((node) =>
      [node.additionalProperties || [], Object.values(node.patternProperties ?? {})].flat(),
    )
    this.items = inner((node) => [node.items ?? [], node.prefixItems ?? []].flat())
  }
}

const ANYTHING: JsonNode = { additionalProperties: true }

function partsOf(starts: readonly Part[], definition: JsonSchemaDefinition): Part[] {
  const parts: Part[] = []
  const add = (node: unknown, document: string, certain: boolean): void => {
    if (!node || typeof node !== 'object' || parts.some((part) => part.node === node)) return
    const { $ref, allOf = [], anyOf = [], oneOf = [], ...more } = node as JsonNode
    parts.push({ node: node as JsonNode, document, certain })
    if (typeof $ref === 'string') {
      const target = follow($ref, document, definition) ?? { node: ANYTHING, document }
      add(target.node, target.document, certain)
    }
    for (const each of allOf) add(each, document, certain)
    const dependent = Object.values(more.dependentSchemas ?? more.dependencies ?? {}) as unknown[]
    for (const each of [...anyOf, ...oneOf, more.then, more.else, ...dependent]) add(each, document, false)
  }
  for (const { node, document, certain } of starts) add(node, document, certain)
  return parts
}

/** The JSON that a validator takes, if its library can say. */
export function describedBy(validator: StandardSchema): JsonSchemaDefinition | undefined {
  const { jsonSchema } = validator['~standard'] as { jsonSchema?: { input(options: object): object } }
  try {
    const schema = jsonSchema?.input({ target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } })
    return schema && { schema, references: {} }
  } catch {
    return undefined
  }
}
