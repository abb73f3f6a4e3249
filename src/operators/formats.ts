import type { Format } from './step.js'

export const INTEGER: Format<number> = {
  version: 1,
  write: (out, value) => out.varint(value),
  read: (reader) => reader.varint(),
}
