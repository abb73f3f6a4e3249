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
  return length < 0 ? undefined : Buffer.from(reader.bytes.subarray(reader.skip(length), reader.position))
}
