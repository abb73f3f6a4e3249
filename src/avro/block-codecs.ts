import { createRequire } from 'node:module'
import { crc32 } from 'node:zlib'
import { ByteWriter } from '../records/byte-writer.js'
import { inflate, TooLarge, unsnappy, unzstd } from '../records/decompress.js'

export type BlockCodec = (stored: Buffer, most: number) => Buffer | Promise<Buffer>

interface Bzip2 {
  Stream: new () => object
  decode(input: { readByte(): number }, output: { writeByte(byte: number): void }): void
}

const CHECKSUM_BYTES = 4

const require = createRequire(import.meta.url)

/** Every codec in Avro's specification. */
export const BLOCK_CODECS = new Map<string, BlockCodec>([
  ['null', (stored) => stored],
  ['deflate', inflate],
  ['snappy', checkedSnappy],
  ['zstandard', unzstd],
  ['bzip2', bunzip2],
  ['xz', unxz],
])

function checkedSnappy(stored: Buffer, most: number): Buffer {
  const bytes = unsnappy(stored.subarray(0, -CHECKSUM_BYTES), most)
  if (crc32(bytes) !== stored.readUInt32BE(stored.length - CHECKSUM_BYTES))
    throw new Error("a block's checksum is wrong")
  return bytes
}

function bunzip2(stored: Buffer, most: number): Buffer {
  const bzip2 = require('seek-bzip') as Bzip2
  const out = new ByteWriter()
  let at = 0
  // Given a buffer, the library would read zeros past its end.
  const readByte = (): number => {
    if (at >= stored.length) throw new Error('a bzip2 block is cut short')
    return stored[at++]!
  }
  const writeByte = (byte: number): void => {
    if (out.length >= most) throw new TooLarge(most)
    out.byte(byte)
  }
  bzip2.decode(Object.assign(new bzip2.Stream(), { readByte }), { writeByte })
  return out.written()
}

async function unxz(stored: Buffer, most: number): Promise<Buffer> {
  const { XzReadableStream } = require('xz-decompress') as typeof import('xz-decompress')
  const input = ReadableStream.from([stored])
  const out = new ByteWriter()
  for await (const chunk of new XzReadableStream(input) as AsyncIterable<Uint8Array>) {
    if (out.length + chunk.length > most) throw new TooLarge(most)
    out.append(chunk)
  }
  return out.written()
}
