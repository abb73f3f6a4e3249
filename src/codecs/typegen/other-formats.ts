// The part of schemas/index.ts that comes from .proto and .schema.json files.
import type { SchemaText } from '../../avro/schema-files.js'
import { follow, type JsonNode } from '../../declarations/json-shape.js'
import type { JsonSchemaDefinition } from '../../declarations/schema.js'
import { layoutOf, type Slot } from '../protobuf/layout.js'
import { isMessage, typeName, type Message } from '../protobuf/messages.js'
import { loadOtherFiles } from '../schema-files.js'
import { comment, literal } from './type-text.js'

/** Gives the first of the proposals that is free, as an identifier. */
type Claim = (proposals: string[]) => string

/** Roles are at most this many levels down. */
const ROLE_DEPTH = 4

export function otherTypes(
  dir: string,
  texts: readonly SchemaText[],
  claim: Claim,
): { makers: string[]; blocks: string[] } {
  const schemas = loadOtherFiles(dir, texts)
  const short = (name: string): string => name.split('.').at(-1)!
  const names = new Map<unknown, string>()
  // A message is known by its name, and a part of a JSON Schema by its object.
  for (const schema of schemas) {
    const shared = schemas.some(({ name }) => name !== schema.name && short(name) === short(schema.name))
    const name = claim(shared ? [schema.name] : [short(schema.name), schema.name])
    names.set(schema, name).set('message' in schema ? schema.name : schema.definition.schema, name)
  }
  const blocks: string[] = []
  const nameOf = (key: unknown, proposals: string[], text: () => string): string => {
    if (!names.has(key)) {
      names.set(key, claim(proposals))
      blocks.push(`export type ${names.get(key)} = ${text()}\n`)
    }
    return names.get(key)!
  }
  const messageName = (message: Message): string =>
    nameOf(message.name, [short(message.name), message.name], () => messageText(message, messageName))
  const constants = new Map<string, string>()
  for (const schema of schemas) {
    const name = names.get(schema)!
    let doc, type, value
    if ('message' in schema) {
      const { file, files, message } = schema
      if (!constants.has(file)) {
        constants.set(file, claim([file]))
        blocks.push(`const ${constants.get(file)} = ${literal(files)}\n`)
      }
      const parts = [
        `message: ${literal(message.name)}`,
        `files: ${constants.get(file)}`,
        `fields: ${literal(singleFields(message), '  ')}`,
      ]
      ;[doc, type] = [comment(message.doc), messageText(message, messageName)]
      value = `protobuf<${name}>({\n${parts.map((part) => `  ${part},\n`).join('')}})`
    } else {
      const { definition } = schema
      ;[doc, type] = [
        comment((definition.schema as JsonNode).description),
        jsonText(definition, nameOf, definition.schema, '', ''),
      ]
      value = `jsonSchema<${name}>(${literal(definition.schema)}, ${literal(definition.references)})`
    }
    blocks.push(`${doc}export type ${name} = ${type}\n\n${doc}export const ${name} = ${value}\n`)
  }
  return {
    makers: [...new Set(schemas.map((schema) => ('message' in schema ? 'protobuf' : 'jsonSchema')))],
    blocks,
  }
}

function singleFields(message: Message): Record<string, Record<string, string>> {
  const found: Record<string, Record<string, string>> = {}
  for (let level = [message], depth = 0; depth < ROLE_DEPTH; depth++) {
    level = level.flatMap((each) => {
      if (Object.hasOwn(found, each.name) || layoutOf(each).known) return []
      const single = each.fields.filter(({ rule, oneof }) => rule !== 'repeated' && rule !== 'map' && !oneof)
      const others = each.fields.map(({ name, oneof }) => [oneof ?? name, ''] as const)
      found[each.name] = Object.fromEntries([
        ...others,
        ...single.map(({ name, type }) => [name, typeName(type)] as const),
      ])
      return single.map(({ type }) => type).filter(isMessage)
    })
  }
  return found
}

function messageText(message: Message, nameOf: (message: Message) => string): string {
  const one = ({ scalar, inner, field }: Slot): string =>
    scalar?.text ?? inner!.known?.text ?? nameOf(field.type as Message)
  const lines = [...layoutOf(message).properties].map(([name, slots]) => {
    const [slot] = slots as [Slot]
    const { rule, oneof, doc } = slot.field
    let text
    if (oneof) text = `${slots.map((each) => `{ ${each.field.name}: ${one(each)} }`).join(' | ')} | null`
    else if (rule === 'map') text = `{ [key: string]: ${one(slot.inner!.slots[1]!)} }`
    else if (rule === 'repeated') text = listOf(one(slot))
    else text = rule === 'optional' ? `${one(slot)} | null` : one(slot)
    return `${oneof ? '' : comment(doc, '  ')}  ${name}: ${text}\n`
  })
  return lines.length > 0 ? `{\n${lines.join('')}}` : 'Record<string, never>'
}

function listOf(item: string): string {
  return /[|&]/.test(item) ? `(${item})[]` : `${item}[]`
}

function jsonText(
  definition: JsonSchemaDefinition,
  nameOf: (key: unknown, proposals: string[], text: () => string) => string,
  schema: unknown,
  document: string,
  indent: string,
): string {
  if (typeof schema !== 'object' || schema === null) return schema === false ? 'never' : 'unknown'
  const node = schema as JsonNode
  const inner = (part: unknown, deeper = ''): string =>
    jsonText(definition, nameOf, part, document, indent + deeper)
  const ofType = (type: string): string => {
    if (type === 'array')
      return listOf(node.prefixItems || Array.isArray(node.items) ? 'unknown' : inner(node.items))
    if (type !== 'object') return type === 'integer' ? 'number' : type
    const { properties, required = [], additionalProperties: rest } = node
    if (!properties) return `{ [key: string]: ${node.patternProperties ? 'unknown' : inner(rest)} }`
    const lines = Object.entries(properties).map(([name, part]) => {
      const { description, default: given } = (part || {}) as JsonNode
      const label = `${/^[a-z_]\w*$/i.test(name) ? name : JSON.stringify(name)}${required.includes(name) || given !== undefined ? '' : '?'}`
      return `${comment(description, `${indent}  `)}${indent}  ${label}: ${inner(part, '  ')}\n`
    })
    if (rest || node.patternProperties) lines.push(`${indent}  [key: string]: unknown\n`)
    return `{\n${lines.join('')}${indent}}`
  }
  const values = 'const' in node ? [node.const] : node.enum
  const types = [node.type ?? (node.properties ? 'object' : [])].flat()
  const target = typeof node.$ref === 'string' ? follow(node.$ref, document, definition) : undefined
  const unions = [
    values?.map((value) => (typeof value === 'bigint' ? 'number' : literal(value))) ?? types.map(ofType),
    ...[node.anyOf, node.oneOf].map((branches = []) => branches.map((branch) => inner(branch))),
    ...(node.allOf ?? []).map((part) => [inner(part)]),
  ].filter((union) => union.length > 0)
  if (target) {
    const label = target.node.title ?? String(node.$ref).split('/').at(-1)!
    unions.push([
      nameOf(target.node, [label], () => jsonText(definition, nameOf, target.node, target.document, '')),
    ])
  }
  const texts = unions.map((union) => union.join(' | '))
  return texts.length > 1 ? texts.map((text) => `(${text})`).join(' & ') : (texts[0] ?? 'unknown')
}
