import { readText, writeText } from '../records/fields.js'
import type { Format } from './step.js'

// These are stored. A change to one, or to the fields of a `record`, needs a new version and a way to read the old.

export const INTEGER: Format<number> = {
  version: 1,
  write: (out, value) => out.varint(value),
  read: (reader) => reader.varint(),
}

export const TEXT: Format<string> = {
  version: 1,
  write: (out, text) => void writeText(out, text),
  read: readText,
}

export function nullable<Value>(format: Format<Value>): Format<Value | null> {
  return {
    version: format.version,
    write(out, value) {
      out.varint(value === null ? 0 : 1)
      if (value !== null) format.write(out, value)
    },
    read: (reader) => (reader.varint() === 0 ? null : format.read(reader)),
  }
}

/** The fields, one after another. */
export function record<Value extends object>(fields: {
  [Name in keyof Value]: Format<Value[Name]>
}): Format<Value> {
  const names = Object.keys(fields) as (keyof Value)[]
  const formats = names.map((name) => fields[name])
  return {
    version: 1,
    write(out, value) {
      for (let at = 0; at < names.length; at++) formats[at]!.write(out, value[names[at]!])
    },
    read(reader) {
      const value = {} as Value
      for (let at = 0; at < names.length; at++) value[names[at]!] = formats[at]!.read(reader)
      return value
    },
  }
}
