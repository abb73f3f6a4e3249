import { BadRecord } from '../base/errors.js'
import { misfit, pathText } from '../values/misfit.js'
import { isObject } from '../values/plain.js'
import { builtins, type AvroType } from './avsc.js'
import { RecordType } from './containers.js'
import { DecimalType } from './logical.js'
import { EnumType, timeKinds, UuidStringType } from './scalars.js'
import { ChoiceType } from './unions.js'

/** Throws a `BadRecord` for the first part of `value` that its type refuses, if there is one. */
export function explain(type: AvroType, value: unknown): void {
  const errorHook = (path: string[], found: unknown, expected: AvroType): never => {
    const unknown = expected instanceof RecordType && isObject(found) && expected.unknownField(found)
    if (typeof unknown === 'string') {
      const known = (expected as RecordType).fields.map((field) => field.name).join(', ')
      throw new BadRecord(
        `${pathText([...path, unknown])} is not a field of ${expected.name}, which has: ${known}`,
      )
    }
    throw misfit(path, describe(expected), found)
  }
  type.isValid(value, { noUndeclaredFields: true, errorHook })
}

const PLAIN: Record<string, string> = {
  null: 'null',
  boolean: 'a boolean',
  int: 'an int (a whole number of 32 bits)',
  long: 'a long (a whole number of 64 bits, as a bigint beyond 2^53)',
  float: 'a float',
  double: 'a double',
  string: 'a string',
  bytes: 'bytes (a Buffer)',
  array: 'an array',
  map: 'a map (a plain object)',
  'logical:uuid': 'a uuid',
  'logical:big-decimal': `a decimal as text, such as '12.5'`,
}

export function describe(type: AvroType): string {
  if (type instanceof RecordType) return `a ${type.name} record`
  if (type instanceof EnumType) return `one of ${type.symbols.map((symbol) => `'${symbol}'`).join(', ')}`
  if (type instanceof builtins.FixedType) return `${type.size} bytes (a Buffer)`
  if (type instanceof UuidStringType) return 'a uuid'
  if (type instanceof DecimalType)
    return `a decimal as text, with up to ${type.precision - type.scale} digits before the point and ${type.scale} after`
  if (type instanceof ChoiceType) {
    const shapes = type.types.map(({ branchName }) =>
      branchName === 'null' ? 'null' : `{ "${branchName}": … }`,
    )
    return `one of ${shapes.join(', ')}`
  }
  const kind = timeKinds.get(type)
  return kind ? `a ${kind} (a whole number)` : PLAIN[type.typeName]!
}
