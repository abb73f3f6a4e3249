import { ByteReader } from './byte-reader.js'
import { viewOf, type ByteWriter } from './byte-writer.js'
import type { RecordCursor } from './record-cursor.js'

/** On a table's rows and deletes: the version of the message that made them, in decimal. */
export const VERSION_HEADER = 'weir-version'

const NAME = Buffer.from(VERSION_HEADER)
const NAME_VIEW = viewOf(NAME)
const ZERO = 0x30
const reader = new ByteReader()

export function writeVersionHeader(out: ByteWriter, version: number): void {
  const digits = String(version)
  out.varint(NAME.length)
  out.copy(NAME_VIEW, 0, NAME.length)
  out.varint(digits.length)
  out.text(digits)
}

/** Weir writes it as the first header, where it can be read without allocating. */
export function readVersion({ bytes, headerCount, headersStart, bodyEnd }: RecordCursor): number | undefined {
  if (headerCount === 0 || reader.open(bytes, headersStart, bodyEnd).varint() !== NAME.length)
    return undefined
  const name = reader.skip(NAME.length)
  for (let at = 0; at < NAME.length; at++) if (bytes[name + at] !== NAME[at]) return undefined
  const length = reader.varint()
  if (length <= 0) return undefined
  let version = 0
  for (let at = reader.skip(length); at < reader.position; at++) version = version * 10 + bytes[at]! - ZERO
  return version
}
