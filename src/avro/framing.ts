// An Avro body in Confluent's framing.
import { BadRecord, messageOf } from '../base/errors.js'
import { ByteWriter } from '../records/byte-writer.js'
import { FRAME_SIZE } from '../records/confluent-framing.js'
import { tooDeep } from '../values/limits.js'
import { Type, type AvroType, type Reader } from './avsc.js'
import { writerOf } from './encode.js'
import { explain } from './explain.js'
import { ownReader } from './resolve.js'
import { MAX_EMPTY_ITEMS, ReadTap, tooManyItems, WriteTap } from './taps.js'

const readTap = new ReadTap()
const writeTap = new WriteTap(new ByteWriter(0))

export function schemaIdOf(bytes: Buffer, start: number, end: number): number {
  if (end - start < FRAME_SIZE || bytes[start] !== 0)
    throw new BadRecord(`the bytes are not Avro in Confluent's framing (a zero byte, then a schema id)`)
  return (bytes[start + 1]! << 24) | (bytes[start + 2]! << 16) | (bytes[start + 3]! << 8) | bytes[start + 4]!
}

export function readFramed(reader: Reader, bytes: Buffer, start: number, end: number): unknown {
  readTap.begin(bytes, start + FRAME_SIZE, end)
  let value
  try {
    value = (reader instanceof Type ? ownReader(reader) : reader)._read(readTap)
  } catch (error) {
    throw asBadRecord(error)
  }
  if (readTap.position < end)
    throw new BadRecord(`${end - readTap.position} bytes follow the end of the value`)
  return value
}

/** Leaves `out` as it was if the value is refused. */
export function writeFramed(type: AvroType, id: number, value: unknown, out: ByteWriter): void {
  const start = out.length
  out.reserve(FRAME_SIZE)
  out.bytes[start] = 0
  out.view.setInt32(start + 1, id)
  out.length += FRAME_SIZE
  writeTap.out = out
  try {
    writerOf(type)(writeTap, value)
    if (writeTap.items > out.length - start - FRAME_SIZE + MAX_EMPTY_ITEMS) throw tooManyItems()
  } catch (error) {
    out.length = start
    if (!(error instanceof BadRecord || error instanceof RangeError)) explain(type, value)
    throw asBadRecord(error)
  }
}

function asBadRecord(error: unknown): BadRecord {
  if (error instanceof BadRecord) return error
  // Records that nest many levels between two unions can fill the stack before the limit is reached.
  return error instanceof RangeError ? tooDeep() : new BadRecord(messageOf(error))
}
