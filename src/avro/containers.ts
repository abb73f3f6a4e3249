// avsc's records, arrays and maps, made to give plain objects, refuse unknown fields and keep to the limits.
import { builtins, type AvroType, type FaultHook } from './avsc.js'
import { refuse, toBuffer, verdict } from './scalars.js'
import { descend, isWellFormed, type ReadTap, type WriteTap } from './taps.js'

/** False for an array, a Map, a Promise and the like, whose content is not in their properties. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}

export class RecordType extends builtins.RecordType {
  override _createConstructor(...flags: unknown[]): { prototype: object } {
    const constructor = super._createConstructor(...flags)
    constructor.prototype = Object.prototype
    return constructor
  }

  override _createWriter(): AvroType['_write'] {
    const write = super._createWriter()
    const names = this.fields.map((field) => field.name)
    return (tap, value) => {
      // Fields usually come in the schema's order, which takes no look-up to confirm.
      let count = 0
      for (const name in value as object) if (name !== names[count++] && !this.has(name)) refuse()
      if (count === 0 && !isObject(value)) refuse()
      write(tap, value)
    }
  }

  override _checkFields(value: object): boolean {
    return isObject(value) && this.unknownField(value) === undefined
  }

  override toBuffer(value: unknown): Buffer {
    return toBuffer(this, value)
  }

  has(name: string): boolean {
    return this.field(name)?.type !== undefined
  }

  unknownField(value: object): string | undefined {
    for (const name in value) if (!this.has(name)) return name
    return undefined
  }
}

export class ArrayType extends builtins.ArrayType {
  override _read(tap: ReadTap): unknown {
    // Grown item by item, so that a corrupt count reserves nothing.
    const items = []
    descend(tap)
    for (let count; (count = tap.readBlock());) while (count--) items.push(this.itemsType._read(tap))
    tap.depth--
    return items
  }

  override _skip(tap: ReadTap): void {
    descend(tap)
    for (let count; (count = tap.readBlock());) while (count--) this.itemsType._skip(tap)
    tap.depth--
  }

  override _write(tap: WriteTap, value: unknown): void {
    descend(tap)
    super._write(tap, value)
    tap.items += (value as unknown[]).length
    tap.depth--
  }

  override toBuffer(value: unknown): Buffer {
    return toBuffer(this, value)
  }
}

export class MapType extends builtins.MapType {
  override _read(tap: ReadTap): unknown {
    const map: Record<string, unknown> = {}
    descend(tap)
    for (let count; (count = tap.readBlock());) {
      while (count--) {
        const key = tap.readString()
        const value = this.valuesType._read(tap)
        if (key !== '__proto__') map[key] = value
        else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true })
      }
    }
    tap.depth--
    return map
  }

  override _skip(tap: ReadTap): void {
    descend(tap)
    for (let count; (count = tap.readBlock());) {
      while (count--) {
        tap.skipString()
        this.valuesType._skip(tap)
      }
    }
    tap.depth--
  }

  override _write(tap: WriteTap, value: unknown): void {
    if (!isObject(value)) refuse()
    descend(tap)
    super._write(tap, value)
    tap.depth--
  }

  override _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean {
    const isMap = isObject(value) && Object.keys(value).every(isWellFormed)
    return verdict(isMap, value, this, hook) && super._check(value, flags, hook, path)
  }

  override toBuffer(value: unknown): Buffer {
    return toBuffer(this, value)
  }
}
