// A row's label is one number that holds the version of the message that made it, and whether the row vouches
// for that version having passed. On the table's topic these are headers.
import { ByteReader } from './byte-reader.js'
import { ByteWriter } from './byte-writer.js'
import { writeField, writeText } from './fields.js'
import type { RecordCursor } from './record-cursor.js'

export const NO_VERSION = -1

/** Its value is the version, in decimal. */
const VERSION = encoded((out) => writeText(out, 'weir-version'))
/** It has no value. */
const PASSED = encoded((out) => {
  writeText(out, 'weir-ok')
  writeField(out, null)
})
/** On rows and deletes that were written after a rewind. A higher epoch outranks any version. */
const EPOCH_HEADER = 'weir-epoch'
const ZERO = 0x30
const reader = new ByteReader()

export function labelOf(version: number | undefined, vouching: boolean): number {
  if (version === undefined || !(version >= 0) || !Number.isSafeInteger(version + 2)) return NO_VERSION
  return vouching ? -2 - version : version
}

export function isVouching(label: number): boolean {
  return label < NO_VERSION
}

export function versionIn(label: number): number | undefined {
  return label === NO_VERSION ? undefined : isVouching(label) ? -2 - label : label
}

/** Writes a record's count of headers, and the headers. */
export function writeLabelHeaders(out: ByteWriter, label: number, epoch: number): void {
  out.varint(Number(label !== NO_VERSION) + Number(isVouching(label)) + Number(epoch > 0))
  if (label !== NO_VERSION) {
    out.copy(VERSION.view, 0, VERSION.length)
    writeText(out, String(versionIn(label)))
  }
  if (isVouching(label)) out.copy(PASSED.view, 0, PASSED.length)
  if (epoch > 0) for (const text of [EPOCH_HEADER, String(epoch)]) writeText(out, text)
}

export function epochOf({ headers }: { readonly headers: Readonly<Record<string, string>> }): number {
  const epoch = Number(headers[EPOCH_HEADER] ?? 0)
  return Number.isSafeInteger(epoch) ? epoch : 0
}

/** Weir writes these headers first, where they can be read without allocating. */
export function readLabel({ bytes, headerCount, headersStart, bodyEnd }: RecordCursor): number {
  if (headerCount === 0 || !passes(reader.open(bytes, headersStart, bodyEnd), VERSION)) return NO_VERSION
  const length = reader.varint()
  if (length <= 0) return NO_VERSION
  let version = 0
  for (let at = reader.skip(length); at < reader.position; at++) version = version * 10 + bytes[at]! - ZERO
  return labelOf(version, passes(reader, PASSED))
}

/** Moves past the expected bytes, if they come next. */
function passes({ bytes, position, end }: ByteReader, expected: ByteWriter): boolean {
  if (position + expected.length > end) return false
  for (let at = 0; at < expected.length; at++) if (bytes[position + at] !== expected.bytes[at]) return false
  reader.position += expected.length
  return true
}

function encoded(write: (out: ByteWriter) => unknown): ByteWriter {
  const out = new ByteWriter(32)
  write(out)
  return out
}
