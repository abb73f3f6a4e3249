// What the headers of lz4 and zstd frames say that expanding them will cost. The libraries do not ask first.
import { BadRecord } from '../base/errors.js'
import { ByteReader } from './byte-reader.js'

const LZ4_MAGIC = 0x184d2204
const ZSTD_MAGIC = 0xfd2fb528
/** Either format may have frames that hold no data. Their magic numbers end in any four bits. */
const SKIPPABLE_MAGIC = 0x184d2a5
const CHECKSUM_BYTES = 4
const BEST_LZ4_RATIO = 255
const ZSTD_REPEAT_BLOCK = 1

class FrameReader extends ByteReader {
  /** Little-endian, of up to eight bytes. */
  unsigned(size: number): number {
    const start = this.skip(size)
    let value = 0
    for (let at = start + size - 1; at >= start; at--) value = value * 256 + this.bytes[at]!
    return value
  }
}

/** `mostBytes` counts each block at the most that it can hold. */
export function lz4Frames(bytes: Buffer): { bytes: Buffer; mostBytes: number }[] {
  return framesOf(bytes, 'lz4', LZ4_MAGIC, (reader) => {
    const flags = reader.unsigned(1)
    const blockBytes = 4 ** (4 + ((reader.unsigned(1) >> 4) & 7))
    // The content's size, a dictionary's id and the header's checksum.
    reader.skip((flags & 0x08 ? 8 : 0) + (flags & 0x01 ? 4 : 0) + 1)
    let mostBytes = 0
    for (let size; (size = reader.unsigned(4)) !== 0;) {
      size &= 0x7fffffff
      mostBytes += Math.min(size * BEST_LZ4_RATIO, blockBytes)
      reader.skip(size + (flags & 0x10 ? CHECKSUM_BYTES : 0))
    }
    reader.skip(flags & 0x04 ? CHECKSUM_BYTES : 0)
    return { mostBytes }
  })
}

export function zstdFrames(bytes: Buffer): { bytes: Buffer; windowBytes: number; blocks: number }[] {
  return framesOf(bytes, 'zstd', ZSTD_MAGIC, (reader) => {
    const flags = reader.unsigned(1)
    // The window is then the whole content.
    const isOneSegment = (flags & 0x20) !== 0
    const window = isOneSegment ? 0 : reader.unsigned(1)
    reader.skip([0, 1, 2, 4][flags & 3]!) // a dictionary's id
    const contentBytes = reader.unsigned([Number(isOneSegment), 2, 4, 8][flags >> 6]!)
    let blocks = 0
    for (let header = 0; (header & 1) === 0; blocks++) {
      header = reader.unsigned(3)
      reader.skip(((header >> 1) & 3) === ZSTD_REPEAT_BLOCK ? 1 : header >> 3)
    }
    reader.skip(flags & 0x04 ? CHECKSUM_BYTES : 0)
    return {
      blocks,
      windowBytes: isOneSegment ? contentBytes : 2 ** (7 + (window >> 3)) * (8 + (window & 7)),
    }
  })
}

function framesOf<T>(
  bytes: Buffer,
  codec: string,
  magic: number,
  walk: (reader: FrameReader) => T,
): (T & { bytes: Buffer })[] {
  const reader = new FrameReader().open(bytes)
  const frames = []
  while (reader.position < bytes.length) {
    const start = reader.position
    const found = reader.unsigned(4)
    if (found >>> 4 === SKIPPABLE_MAGIC) reader.skip(reader.unsigned(4))
    else if (found === magic) frames.push({ ...walk(reader), bytes: bytes.subarray(start, reader.position) })
    else throw new BadRecord(`its bytes are not ${codec}`)
  }
  return frames
}
