// Text and bytes behind a varint length, as in a Kafka record.
import { BadRecord } from '../base/errors.js'
import type { ByteReader } from './byte-reader.js'
import type { ByteWriter } from './byte-writer.js'
import { textAt } from './text.js'

/** Returns the number of bytes that the text took. */
export function writeText(out: ByteWriter, text: string): number {
  const start = out.length
  // Most text is ASCII, whose size is known without a pass over it.
  out.varint(text.length)
  const textStart = out.length
  out.text(text)
  const size = out.length - textStart
  if (size !== text.length) {
    out.length = start
    out.varint(size)
    out.text(text)
  }
  return size
}

export function readText(reader: ByteReader): string {
  const text = textAt(reader.bytes, reader.skip(reader.varint()), reader.position)
  if (text === undefined) throw new BadRecord('a string is not valid UTF-8')
  return text
}

export function writeField(out: ByteWriter, bytes: Buffer | null | undefined): void {
  out.varint(bytes ? bytes.length : -1)
  if (bytes) out.append(bytes)
}

/** Returns a copy. */
export function readField(reader: ByteReader): Buffer | undefined {
  const length = reader.varint()
  if (length < 0) return undefined
  const start = reader.skip(length)
  const copy = Buffer.allocUnsafe(length)
  copyRange(reader.bytes, start, reader.position, copy, 0)
  return copy
}

/** Writes part of a buffer as a field. */
export function writeRange(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  out.varint(end - start)
  out.reserve(end - start)
  copyRange(bytes, start, end, out.bytes, out.length)
  out.length += end - start
}

/** A short range goes byte by byte, as a view of it would cost more. */
function copyRange(source: Buffer, start: number, end: number, target: Buffer, at: number): void {
  if (end - start > 128) source.copy(target, at, start, end)
  else while (start < end) target[at++] = source[start++]!
}
