// JSON in Confluent's framing, checked by a JSON Schema.
import { parseExactly, stringifyJson } from '../../avro/json-text.js'
import { BadRecord, messageOf, SchemaMismatch, WeirError } from '../../base/errors.js'
import { documentOf, follow, JsonShape, type JsonNode } from '../../declarations/json-shape.js'
import type { JsonSchemaDefinition } from '../../declarations/schema.js'
import type { RegistrySchema } from '../../ports/registry.js'
import type { ByteWriter } from '../../records/byte-writer.js'
import { FRAME_SIZE, readFrame, writeFrame } from '../../records/confluent-framing.js'
import { pathText } from '../../values/misfit.js'
import { isObject, put } from '../../values/plain.js'
import { underValueSubject, type Member, type MemberReading, type Union } from '../format.js'
import { schemaOf, type Source, type Subject } from '../subjects.js'
import type { Parser, WriterSchemas } from '../writer-schemas.js'
import { plainJson, readJson, writeJson } from './text.js'
import { validatorOf, type Validator } from './validator.js'

type OnUnknown = (path: readonly string[], shape: JsonShape) => void

/** Gives the title of a value's type. For a union of references, that is the one branch that takes the value. */
const TITLES: Parser<(json: () => unknown) => string> = {
  type: 'JSON',
  parse(registered) {
    const definition = jsonDefinitionOf(registered)
    const { title, oneOf = [] } = definition.schema as JsonNode
    if (oneOf.length === 0 || !oneOf.every(({ $ref }) => typeof $ref === 'string' && !$ref.startsWith('#')))
      return () => title ?? 'schema with no title'
    const branches = oneOf.map((schema) => ({
      title: follow(schema.$ref as string, '', definition)?.node.title ?? (schema.$ref as string),
      validate: validatorOf({ ...definition, schema: { ...definition.schema, oneOf: [schema] } }),
    }))
    return (json) => {
      const value = json()
      const fitting = branches.filter(({ validate }) => !validate(value)).map(({ title }) => title)
      if (fitting.length === 1) return fitting[0]!
      throw new BadRecord(
        `the value must fit one type of its union, but fits ${fitting.join(' and ') || 'none'}`,
      )
    }
  },
}

export function jsonDefinitionOf({ text, references }: RegistrySchema): JsonSchemaDefinition {
  const documents = references.map(({ name, text }) => [name, parseExactly(text) as object] as const)
  return { schema: parseExactly(text) as object, references: Object.fromEntries(documents) }
}

export class JsonSchemaFormat implements Member {
  readonly names: readonly string[]
  readonly source: Source
  private readonly shape: JsonShape
  private readonly validate: Validator

  constructor(definition: JsonSchemaDefinition) {
    const { title } = definition.schema as JsonNode
    this.names = title === undefined ? [] : [title]
    try {
      this.validate = validatorOf(definition)
      this.source = sourceOf(definition, [''])
    } catch (error) {
      throw new WeirError(`${title ?? 'The schema'} is not valid JSON Schema: ${messageOf(error)}.`)
    }
    this.shape = JsonShape.of(definition)
  }

  subjects(topic: string): Subject[] {
    return underValueSubject(topic, this.source)
  }

  write(value: unknown, out: ByteWriter, ids: readonly number[]): void {
    const start = out.length
    try {
      writeFrame(out, ids[0]!)
      const json = writeJson(value, out)
      const filled = conform(this.shape, json, [], refuseUnknown)
      const reason = this.validate(json)
      if (reason) throw new BadRecord(reason)
      if (!filled) return
      out.length = start + FRAME_SIZE
      writeJson(json, out)
    } catch (error) {
      out.length = start
      throw error
    }
  }

  fromJson(json: unknown): unknown {
    return plainJson(json)
  }

  reading(writers: WriterSchemas): MemberReading {
    const read = (onUnknown: OnUnknown, json: unknown): unknown => {
      conform(this.shape, json, [], onUnknown)
      const reason = json === null ? 'the value is null' : this.validate(json)
      if (reason) throw new SchemaMismatch(reason)
      return json
    }
    return {
      decode: (bytes, start, end) => read(ignore, bodyOf(bytes, start, end)),
      readsWhole(bytes, start, end) {
        let whole = true
        read(() => (whole = false), bodyOf(bytes, start, end))
        return whole
      },
      nameIn: (bytes, start, end) =>
        writers.parsed(readFrame('JSON', bytes, start, end), TITLES)(() => bodyOf(bytes, start, end)),
      decodeAsWritten: bodyOf,
    }
  }

  unite(members: readonly Member[]): Union {
    const uses = members.map(({ names, source }) => ({ ...source, name: names[0]! }))
    const { $schema } = JSON.parse(this.source.text) as JsonNode
    const text = JSON.stringify({ $schema, oneOf: uses.map(({ name }) => ({ $ref: name })) })
    const source: Source = { type: 'JSON', text, uses }
    const titleOf = TITLES.parse(schemaOf(source))
    return {
      source,
      write(member, value, out, ids) {
        const start = out.length
        members[member]!.write(value, out, ids)
        const end = out.length
        // Nothing but its shape will tell a reader its type.
        out.length = start
        titleOf(() => bodyOf(out.bytes, start, end))
        out.length = end
      },
    }
  }
}

function bodyOf(bytes: Buffer, start: number, end: number): unknown {
  readFrame('JSON', bytes, start, end)
  return readJson(bytes, start + FRAME_SIZE, end)
}

/** Drops the fields that the schema does not name, and fills in defaults. Says whether it filled any. */
function conform(shape: JsonShape | undefined, json: unknown, path: string[], onUnknown: OnUnknown): boolean {
  if (!shape || typeof json !== 'object' || json === null) return false
  const parts = json as Record<string, unknown>
  let filled = false
  for (const name of Object.keys(json)) {
    const inner = Array.isArray(json) ? shape.items : shape.fields.get(name)
    path.push(name)
    if (inner || Array.isArray(json) || shape.open || shape.patterns.some((pattern) => pattern.test(name))) {
      if (conform(inner ?? shape.rest, parts[name], path, onUnknown)) filled = true
    } else {
      onUnknown(path, shape)
      delete parts[name]
    }
    path.pop()
  }
  for (const [name, value] of isObject(json) ? shape.defaults : []) {
    if (Object.hasOwn(json, name)) continue
    put(parts, name, plainJson(value))
    filled = true
  }
  return filled
}

function ignore(): void {}

function refuseUnknown(path: readonly string[], { fields }: JsonShape): never {
  throw new BadRecord(
    `${pathText(path)} is not a field of the schema, which has: ${[...fields.keys()].join(', ')}`,
  )
}

/** Every `$ref` in a document. */
export function refsIn(json: unknown): string[] {
  if (typeof json !== 'object' || json === null) return []
  const { $ref } = json as JsonNode
  return [...(typeof $ref === 'string' ? [$ref] : []), ...Object.values(json).flatMap(refsIn)]
}

/** `trail` ends with the document's name, after those of the documents that led to it. */
function sourceOf(definition: JsonSchemaDefinition, trail: readonly string[]): Source {
  const own = trail.at(-1)!
  const document = own === '' ? definition.schema : definition.references[own]!
  const targets = new Map(
    refsIn(document).map((ref) => [ref.split('#')[0]!, documentOf(ref, own, definition)]),
  )
  const uses = [...targets].flatMap(([name, target]) => {
    if (target === own || (target !== '' && !(target in definition.references))) return []
    if (trail.includes(target))
      throw new Error(`${own} and ${name} refer to each other, which no registry takes`)
    return { ...sourceOf(definition, [...trail, target]), name }
  })
  return { type: 'JSON', text: stringifyJson(document), uses }
}
