import { createRequire } from 'node:module'
import zlib from 'node:zlib'

/** The most that one batch may expand to. */
export const MAX_EXPANDED_BYTES = 128 * 2 ** 20

const XERIAL_MAGIC = Buffer.from('82534e4150505900', 'hex')
const XERIAL_HEADER_BYTES = 16

// Each library is loaded when its codec is first met.
const require = createRequire(import.meta.url)
let snappy: typeof import('snappy') | undefined
let lz4: typeof import('lz4-napi') | undefined
let fzstd: typeof import('fzstd') | undefined

const LIMIT = { maxOutputLength: MAX_EXPANDED_BYTES }
const CODECS = [undefined, (bytes: Buffer) => zlib.gunzipSync(bytes, LIMIT), unsnappy, unlz4, unzstd]

/** `codec` is the number in a batch's attributes. */
export function decompress(codec: number, bytes: Buffer): Buffer {
  const expand = CODECS[codec]
  if (!expand) throw new Error(`its compression type ${codec} is unknown`)
  try {
    return expand(bytes)
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : error
  }
}

function tooLarge(): Error {
  return new Error(`it expands to more than the limit of ${MAX_EXPANDED_BYTES / 2 ** 20} MB`)
}

/** Java wraps its blocks in the xerial framing; other clients write one raw block. */
function unsnappy(bytes: Buffer): Buffer {
  const { uncompressSync } = (snappy ??= require('snappy') as typeof import('snappy'))
  const blocks: Buffer[] = []
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) blocks.push(bytes)
  else {
    for (let at = XERIAL_HEADER_BYTES; at < bytes.length;) {
      const start = at + 4
      at = start + bytes.readUInt32BE(at)
      blocks.push(bytes.subarray(start, at))
    }
  }
  if (blocks.reduce((size, block) => size + snappySize(block), 0) > MAX_EXPANDED_BYTES) throw tooLarge()
  return Buffer.concat(blocks.map((block) => uncompressSync(block, { asBuffer: true }) as Buffer))
}

/** A block starts with its expanded size, as an unsigned varint. */
function snappySize(block: Buffer): number {
  let size = 0
  for (const [index, byte] of block.subarray(0, 5).entries()) {
    size += (byte & 0x7f) * 128 ** index
    if (byte < 0x80) break
  }
  return size
}

/** The library takes no limit, so the frame's blocks are counted first, each at the most that it can hold. */
function unlz4(bytes: Buffer): Buffer {
  const flags = bytes.readUInt8(4)
  const blockBytes = 4 ** (4 + ((bytes.readUInt8(5) >> 4) & 7))
  const checksumBytes = flags & 0x10 ? 4 : 0
  let most = 0
  for (let at = 7 + (flags & 0x08 ? 8 : 0) + (flags & 0x01 ? 4 : 0), size; (size = bytes.readUInt32LE(at));) {
    size &= 0x7fffffff
    most += Math.min(size * 255, blockBytes)
    at += 4 + size + checksumBytes
  }
  if (most > MAX_EXPANDED_BYTES) throw tooLarge()
  return (lz4 ??= require('lz4-napi') as typeof import('lz4-napi')).decompressFrameSync(bytes)
}

/** Node has zstd of its own from version 22.15. */
function unzstd(bytes: Buffer): Buffer {
  const { zstdDecompressSync } = zlib as { zstdDecompressSync?: typeof zlib.gunzipSync }
  if (zstdDecompressSync) return zstdDecompressSync(bytes, LIMIT)
  const { Decompress } = (fzstd ??= require('fzstd') as typeof import('fzstd'))
  const chunks: Uint8Array[] = []
  let size = 0
  new Decompress((chunk) => {
    if ((size += chunk.length) > MAX_EXPANDED_BYTES) throw tooLarge()
    chunks.push(chunk)
  }).push(bytes, true)
  return Buffer.concat(chunks)
}
