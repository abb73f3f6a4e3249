// What the headers of lz4 frames say that expanding them will cost. The library does not ask first.
import { BadRecord } from '../base/errors.js'
import { ByteReader } from './byte-reader.js'

const MAGIC = 0x184d2204
/** These frames hold no data. Their magic numbers end in any four bits. */
const SKIPPABLE_MAGIC = 0x184d2a5
const CHECKSUM_BYTES = 4
const BEST_RATIO = 255

class FrameReader extends ByteReader {
  unsigned(size: 1 | 4): number {
    return this.bytes.readUIntLE(this.skip(size), size)
  }
}

export function lz4Frames(bytes: Buffer): { bytes: Buffer; mostBytes: number }[] {
  const reader = new FrameReader().open(bytes)
  const frames = []
  while (reader.position < bytes.length) {
    const start = reader.position
    const magic = reader.unsigned(4)
    if (magic >>> 4 === SKIPPABLE_MAGIC) reader.skip(reader.unsigned(4))
    else if (magic !== MAGIC) throw new BadRecord('its bytes are not lz4')
    else frames.push({ mostBytes: skipFrame(reader), bytes: bytes.subarray(start, reader.position) })
  }
  return frames
}

/** Returns the frame's expanded size, with each block at the most that it can hold. */
function skipFrame(reader: FrameReader): number {
  const flags = reader.unsigned(1)
  const blockBytes = 4 ** (4 + ((reader.unsigned(1) >> 4) & 7))
  // The content's size, a dictionary's id and the header's checksum.
  reader.skip((flags & 0x08 ? 8 : 0) + (flags & 0x01 ? 4 : 0) + 1)
  let mostBytes = 0
  for (let size; (size = reader.unsigned(4)) !== 0;) {
    size &= 0x7fffffff
    mostBytes += Math.min(size * BEST_RATIO, blockBytes)
    reader.skip(size + (flags & 0x10 ? CHECKSUM_BYTES : 0))
  }
  reader.skip(flags & 0x04 ? CHECKSUM_BYTES : 0)
  return mostBytes
}
