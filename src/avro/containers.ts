// avsc's records, arrays and maps, made to hold plain objects with any field names and to refuse unknown fields.
import { isObject, isWellFormed } from '../values/plain.js'
import { builtins, withoutPrototype, type AvroType, type CopyOptions, type FaultHook } from './avsc.js'
import { refuse, verdict } from './scalars.js'

export class RecordType extends builtins.RecordType {
  static {
    withoutPrototype(this, '_fieldsByName')
    // avsc would generate code for each record that nothing calls.
    for (const part of ['Constructor', 'Reader', 'Skipper', 'Writer'])
      Object.defineProperty(this.prototype, `_create${part}`, { value: () => undefined })
  }

  _createChecker(): AvroType['_check'] {
    return (value, flags, hook, path) =>
      verdict(isObject(value) && this.unknownField(value) === undefined, value, this, hook) &&
      this.fields.every((field) => {
        const held = fieldOf(value as Record<string, unknown>, field.name)
        if (held === undefined && field.defaultValue() !== undefined) return true
        path?.push(field.name)
        const isValid = field.type._check(held, flags, hook, path)
        path?.pop()
        return isValid
      })
  }

  override _copy(value: unknown, options?: CopyOptions): unknown {
    if (!isObject(value)) refuse()
    const entries = this.fields.map((field) => {
      const [held, fallback] = [fieldOf(value, field.name), field.defaultValue()]
      return [
        field.name,
        held === undefined && fallback !== undefined ? fallback : field.type._copy(held, options),
      ]
    })
    return Object.fromEntries(entries)
  }

  has(name: string): boolean {
    return this.field(name) !== undefined
  }

  unknownField(value: object): string | undefined {
    for (const name in value) if (!this.has(name)) return name
    return undefined
  }
}

/** What every object inherits, such as `constructor`, is no field's value. */
function fieldOf(record: Record<string, unknown>, name: string): unknown {
  return name in Object.prototype && !Object.hasOwn(record, name) ? undefined : record[name]
}

export class ArrayType extends builtins.ArrayType {}

export class MapType extends builtins.MapType {
  override _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean {
    const isMap = isObject(value) && Object.keys(value).every(isWellFormed)
    return verdict(isMap, value, this, hook) && super._check(value, flags, hook, path)
  }

  override _copy(value: unknown, options?: CopyOptions): unknown {
    const entries = Object.entries(isObject(value) ? value : refuse())
    return Object.fromEntries(entries.map(([name, held]) => [name, this.valuesType._copy(held, options)]))
  }
}
