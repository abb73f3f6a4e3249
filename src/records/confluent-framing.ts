import { BadRecord } from '../base/errors.js'
import type { ByteWriter } from './byte-writer.js'

export const FRAME_SIZE = 5

/** Confluent's framing: a zero byte, then the schema's id in four. */
export function writeFrame(out: ByteWriter, id: number): void {
  out.reserve(FRAME_SIZE)
  out.bytes[out.length] = 0
  out.view.setInt32(out.length + 1, id)
  out.length += FRAME_SIZE
}

export function readFrame(format: string, bytes: Buffer, start: number, end: number): number {
  if (end - start >= FRAME_SIZE && bytes[start] === 0) return bytes.readInt32BE(start + 1)
  throw new BadRecord(`the bytes are not ${format} in Confluent's framing (a zero byte, then a schema id)`)
}
