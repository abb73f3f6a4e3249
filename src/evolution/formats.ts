// Judges a change to a schema in any format.
import { isDeepStrictEqual } from 'node:util'
import { definitionOf } from '../avro/registry-schema.js'
import { readSchemaTexts } from '../avro/schema-files.js'
import { messageOf, WeirError } from '../base/errors.js'
import type { Conflict } from '../codecs/conflict.js'
import { jsonDefinitionOf } from '../codecs/json/json-schema.js'
import { protobufConflicts } from '../codecs/protobuf/conflicts.js'
import type { ProtoFile } from '../codecs/protobuf/messages.js'
import { PROTOBUF } from '../codecs/protobuf/protobuf.js'
import { loadOtherFiles, type OtherSchema } from '../codecs/schema-files.js'
import { JsonShape, type JsonNode } from '../declarations/json-shape.js'
import type { JsonSchemaDefinition } from '../declarations/schema.js'
import type { RegistrySchema } from '../ports/registry.js'
import { conflictsOf } from './conflicts.js'
import { removal, type FileVerdict, type Revision } from './files.js'
import type { Level } from './levels.js'
import { problemsOf, type Problem } from './problems.js'

const FORMATS = {
  AVRO: { title: 'Avro', parse: definitionOf, compare: conflictsOf },
  JSON: { title: 'JSON Schema', parse: jsonDefinitionOf, compare: jsonConflicts },
  PROTOBUF: {
    title: 'Protobuf',
    parse: (schema: RegistrySchema) => PROTOBUF.parse(schema),
    compare: fileConflicts,
  },
}

/** `earlier` has the latest first. */
export function problemsBetween(
  schema: RegistrySchema,
  earlier: readonly { label: string; schema: RegistrySchema }[],
  level: Level,
): Problem[] {
  const { title, parse, compare } = FORMATS[schema.type]
  const versions = earlier.map(({ label, schema }) => {
    try {
      return { label, definition: parse(schema) }
    } catch (error) {
      throw new WeirError(`V${label.slice(1)} in the registry is not valid ${title}: ${messageOf(error)}.`)
    }
  })
  return problemsOf(parse(schema), versions, level, compare)
}

/** For the .proto and .schema.json files of `dir`. A schema is known by its name. */
export function compareOtherFiles(dir: string, revisions: readonly Revision[], level: Level): FileVerdict[] {
  const current = loadOtherFiles(dir, readSchemaTexts(dir))
  const contentOf = (schema: OtherSchema) => ('message' in schema ? schema.message : schema.definition)
  const same = (one: OtherSchema) => (other: OtherSchema) =>
    one.name === other.name && 'message' in one === 'message' in other
  const verdicts = current.map((schema): FileVerdict => {
    const { name, file } = schema
    const versions = revisions.flatMap(({ label, others = [] }) =>
      others.filter(same(schema)).map((old) => ({ label, definition: contentOf(old) })),
    )
    if (versions.length === 0) return { name, file, status: 'new', problems: [] }
    if (isDeepStrictEqual(contentOf(schema), versions[0]!.definition))
      return { name, file, status: 'unchanged', problems: [] }
    const problems = problemsOf(
      contentOf(schema),
      versions,
      level,
      'message' in schema ? protobufConflicts : jsonConflicts,
    )
    return { name, file, status: problems.length > 0 ? 'incompatible' : 'compatible', problems }
  })
  const [base] = revisions
  const gone = (base?.others ?? []).filter((old) => !current.some(same(old)))
  return [...verdicts, ...gone.map(({ name, file }) => removal(name, file, base!.label, level))]
}

function fileConflicts(writer: ProtoFile, reader: ProtoFile): Conflict[] {
  return [...reader.messages.values()].flatMap((read) =>
    [...writer.messages.values()]
      .filter(({ name }) => name === read.name)
      .flatMap((written) => protobufConflicts(written, read)),
  )
}

/** Of fields, types and enums. Bounds, patterns and a union's branches are left to the registry's rule. */
function jsonConflicts(writer: JsonSchemaDefinition, reader: JsonSchemaDefinition): Conflict[] {
  const seen = new Map<JsonShape, Set<JsonShape>>()
  const between = (from: JsonShape | undefined, to: JsonShape | undefined, path: string): Conflict[] => {
    if (!from || !to || seen.get(from)?.has(to)) return []
    seen.set(from, (seen.get(from) ?? new Set<JsonShape>()).add(to))
    const takes = (type: string): boolean =>
      to.types.has(type) || (type === 'integer' && to.types.has('number'))
    const [written, read] = [from, to].map(({ types }) => [...types].join(' or ')) as [string, string]
    if (to.types.size > 0 && ![...from.types].every(takes)) return [{ kind: 'type', path, written, read }]
    if (
      to.values &&
      !from.values?.every((value) => to.values!.some((other) => isDeepStrictEqual(value, other)))
    )
      return [
        { kind: 'type', path, written: from.values?.join(' or ') ?? written, read: to.values.join(' or ') },
      ]
    const lacking = [...to.required].filter((name) => !from.required.has(name) && !to.defaults.has(name))
    return [
      ...lacking.map((name): Conflict => ({ kind: 'field', path: `${path}.${name}`, written: '', read: '' })),
      ...[...to.fields].flatMap(([name, field]) => between(from.fields.get(name), field, `${path}.${name}`)),
      ...between(from.items, to.items, `${path}[]`),
      ...between(from.rest, to.rest, `${path}{}`),
    ]
  }
  return between(JsonShape.of(writer), JsonShape.of(reader), (reader.schema as JsonNode).title ?? 'value')
}
