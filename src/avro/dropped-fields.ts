import type { AvroType } from './avsc.js'
import { ArrayType, MapType, RecordType } from './containers.js'
import { EnumType } from './scalars.js'
import { UnionType } from './unions.js'

/** Whether the writer's schema may have a field or a symbol that the reader's has no place for. */
export function dropsFields(writer: AvroType, reader: AvroType): boolean {
  const known = namesIn(reader)
  return [...namesIn(writer)].some((name) => !known.has(name))
}

/** Every field and symbol, behind the short name of its type. */
function namesIn(root: AvroType): Set<string> {
  const names = new Set<string>()
  const types = new Set([root])
  for (const type of types) {
    const short = type.name?.split('.').at(-1)
    if (type instanceof ArrayType) types.add(type.itemsType)
    else if (type instanceof MapType) types.add(type.valuesType)
    else if (type instanceof UnionType) type.types.forEach((branch) => types.add(branch))
    else if (type instanceof EnumType) type.symbols.forEach((symbol) => names.add(`${short}.${symbol}`))
    else if (type instanceof RecordType) {
      for (const field of type.fields) {
        names.add(`${short}.${field.name}`)
        types.add(field.type)
      }
    }
  }
  return names
}
