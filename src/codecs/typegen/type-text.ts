import type { AvroType } from '../../avro/avsc.js'
import { ArrayType, MapType, RecordType } from '../../avro/containers.js'
import { DecimalType } from '../../avro/logical.js'
import { key } from '../../avro/program.js'
import { EnumType, timeKinds } from '../../avro/scalars.js'
import { OptionalType, UnionType } from '../../avro/unions.js'

type NameOf = (record: RecordType) => string

/** The records that a type is made of, itself included. */
export function recordsIn(type: AvroType, found = new Set<RecordType>()): Set<RecordType> {
  if (type instanceof RecordType && !found.has(type)) {
    found.add(type)
    for (const field of type.fields) recordsIn(field.type, found)
  }
  if (type instanceof ArrayType) recordsIn(type.itemsType, found)
  if (type instanceof MapType) recordsIn(type.valuesType, found)
  if (type instanceof UnionType) for (const branch of type.types) recordsIn(branch, found)
  return found
}

/** The TypeScript type of a record's values. */
export function recordText(record: RecordType, nameOf: NameOf, withDocs = true): string {
  if (record.fields.length === 0) return 'Record<string, never>'
  const lines = record.fields.map(({ name, type, doc }) => {
    const docs = withDocs ? comment([doc, unitOf(type)].filter(Boolean).join(' '), '  ') : ''
    return `${docs}  ${name}: ${typeText(type, nameOf)}\n`
  })
  return `{\n${lines.join('')}}`
}

/** One line, so that nothing in a doc can end the comment or pass for a directive. */
export function comment(doc: string | undefined, indent = ''): string {
  const text = doc
    ?.replace(/[\s\p{C}]+/gu, ' ')
    .replaceAll('*/', '*\\/')
    .replaceAll('@', '\\@')
    .trim()
  return text ? `${indent}/** ${text} */\n` : ''
}

function unitOf(type: AvroType): string | undefined {
  if (type instanceof OptionalType) return type.types.map(unitOf).find(Boolean)
  const unit = type instanceof DecimalType ? `decimal, scale ${type.scale}` : timeKinds.get(type)
  return unit && `(${unit})`
}

function typeText(type: AvroType, nameOf: NameOf): string {
  if (type instanceof RecordType) return nameOf(type)
  if (type instanceof EnumType) return type.symbols.map((symbol) => `'${symbol}'`).join(' | ')
  if (type instanceof MapType) return `{ [key: string]: ${typeText(type.valuesType, nameOf)} }`
  if (type instanceof ArrayType) {
    const item = typeText(type.itemsType, nameOf)
    return item.includes('|') ? `(${item})[]` : `${item}[]`
  }
  if (type instanceof UnionType) {
    const others = type.types.filter((branch) => branch.typeName !== 'null')
    const shapes = others.map((branch) => {
      const text = typeText(branch, nameOf)
      return type instanceof OptionalType ? text : `{ '${branch.branchName}': ${text} }`
    })
    return [...shapes, ...(others.length < type.types.length ? ['null'] : [])].join(' | ')
  }
  // Nanoseconds since 1970 are beyond the safe range for every day but the first hundred.
  if (timeKinds.get(type)?.endsWith('nanos')) return 'number | bigint'
  if (['int', 'long', 'float', 'double'].includes(type.typeName)) return 'number'
  if (['bytes', 'fixed'].includes(type.typeName)) return 'Buffer'
  return type.typeName.startsWith('logical:') ? 'string' : type.typeName
}

/** JSON data as TypeScript source, on one line where that is short. */
export function literal(value: unknown, indent = ''): string {
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value !== 'object' || value === null) return JSON.stringify(value)
  const isList = Array.isArray(value)
  const parts = Object.entries(value).map(([name, item]) => {
    const label = isList ? '' : `${/^[a-z]\w*$/i.test(name) ? name : key(name)}: `
    return label + literal(item, `${indent}  `)
  })
  const line = parts.join(', ')
  if (line.length + indent.length < 100) return isList ? `[${line}]` : `{ ${line} }`
  const lines = `${parts.map((part) => `\n${indent}  ${part},`).join('')}\n${indent}`
  return isList ? `[${lines}]` : `{${lines}}`
}
