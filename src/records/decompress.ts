// Each function refuses bytes that expand to more than `most`, before it has taken much more memory than that.
import { createRequire } from 'node:module'
import zlib from 'node:zlib'
import { BadRecord } from '../base/errors.js'
import { lz4Frames } from './lz4-frames.js'

export type Expand = (bytes: Buffer, most: number) => Buffer

export class TooLarge extends BadRecord {
  constructor(most: number) {
    super(`it expands to more than the limit of ${most / 2 ** 20} MB`)
  }
}

const XERIAL_MAGIC = Buffer.from('82534e4150505900', 'hex')
const XERIAL_HEADER_BYTES = 16
/** At best, three bytes stand for 64. */
const BEST_SNAPPY_RATIO = 22
/** zstd allows a window of 128 MB, which its highest level reaches. */
const TOO_LARGE_CODES: unknown[] = ['ERR_BUFFER_TOO_LARGE', 'ZSTD_error_frameParameter_windowTooLarge']

// Each library is loaded when its codec is first met.
const require = createRequire(import.meta.url)
let snappy: typeof import('snappy') | undefined
let lz4: typeof import('lz4-napi') | undefined

export const gunzip: Expand = (bytes, most) => withZlib(zlib.gunzipSync, bytes, most)
export const inflate: Expand = (bytes, most) => withZlib(zlib.inflateRawSync, bytes, most)
export const unzstd: Expand = (bytes, most) => withZlib(zlib.zstdDecompressSync, bytes, most)

/** Java's Kafka client wraps its blocks in the xerial framing; everything else writes one raw block. */
export const unsnappy: Expand = (bytes, most) => {
  const { uncompressSync } = (snappy ??= require('snappy') as typeof import('snappy'))
  const blocks = XERIAL_MAGIC.equals(bytes.subarray(0, XERIAL_MAGIC.length)) ? xerialBlocks(bytes) : [bytes]
  if (blocks.reduce((size, block) => size + snappySize(block), 0) > most) throw new TooLarge(most)
  return joined(blocks.map((block) => uncompressSync(block, { asBuffer: true }) as Buffer))
}

/** The library takes no limit, so the blocks are counted first. */
export const unlz4: Expand = (bytes, most) => {
  const { decompressFrameSync } = (lz4 ??= require('lz4-napi') as typeof import('lz4-napi'))
  const frames = lz4Frames(bytes)
  if (frames.reduce((size, frame) => size + frame.mostBytes, 0) > most) throw new TooLarge(most)
  return joined(frames.map((frame) => decompressFrameSync(frame.bytes)))
}

function withZlib(
  expand: (bytes: Buffer, options: { maxOutputLength: number }) => Buffer,
  bytes: Buffer,
  most: number,
): Buffer {
  try {
    return expand(bytes, { maxOutputLength: most })
  } catch (error) {
    throw TOO_LARGE_CODES.includes((error as NodeJS.ErrnoException).code) ? new TooLarge(most) : error
  }
}

function joined(parts: Buffer[]): Buffer {
  return parts.length === 1 ? parts[0]! : Buffer.concat(parts)
}

function xerialBlocks(bytes: Buffer): Buffer[] {
  const blocks: Buffer[] = []
  for (let at = XERIAL_HEADER_BYTES; at !== bytes.length;) {
    const start = at + 4
    at = start > bytes.length ? Infinity : start + bytes.readUInt32BE(at)
    if (at > bytes.length) throw new BadRecord('a snappy block is cut short')
    blocks.push(bytes.subarray(start, at))
  }
  return blocks
}

/** A block starts with its expanded size, as an unsigned varint. The library allocates that much on trust. */
function snappySize(block: Buffer): number {
  let size = 0
  for (const [index, byte] of block.subarray(0, 5).entries()) {
    size += (byte & 0x7f) * 128 ** index
    if (byte < 0x80) break
  }
  if (size > block.length * BEST_SNAPPY_RATIO)
    throw new BadRecord('a snappy block claims more than it can hold')
  return size
}
