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

/** The fields, one after another. Compiled, as `value[name]` in shared code would take V8's slowest look-up. */
export function record<Value extends object>(fields: {
  [Name in keyof Value]: Format<Value[Name]>
}): Format<Value> {
  const names = Object.keys(fields).map((name) => JSON.stringify(name))
  const formats = names.map((_, at) => `format${at}`)
  const writes = names.map((name, at) => `${formats[at]}.write(out, value[${name}])`)
  const reads = names.map((name, at) => `${name}: ${formats[at]}.read(reader)`)
  const body = `return { version: 1, write(out, value) { ${writes.join(';')} }, read: (reader) => ({ ${reads.join()} }) }`
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- the names go in as string literals
  const make = new Function(...formats, body) as (...formats: unknown[]) => Format<Value>
  return make(...Object.values<unknown>(fields))
}
