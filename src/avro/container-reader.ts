import { BadRecord, messageOf, SchemaMismatch } from '../base/errors.js'
import { ByteReader } from '../records/byte-reader.js'
import { TooLarge } from '../records/decompress.js'
import type { AvroType, Reader } from './avsc.js'
import { BLOCK_CODECS, type BlockCodec } from './block-codecs.js'
import type { ByteStream } from './byte-stream.js'
import { CONTAINER_MAGIC, MARKER_BYTES } from './container-writer.js'
import { parseType } from './parse-type.js'
import { readerOf } from './resolve.js'
import { MAX_EMPTY_ITEMS, ReadTap } from './taps.js'

/** For the header, and for a block both as stored and as expanded. */
export const MAX_BLOCK_BYTES = 64 * 2 ** 20
const MOST_METADATA = 10_000
const LONGEST_VARINT = 10

/** Reads an Avro container file a block at a time. Whatever is wrong with the file is a `BadRecord`. */
export class ContainerReader {
  static async open(input: ByteStream): Promise<ContainerReader> {
    await exactly(input, CONTAINER_MAGIC.length)
    const metadata = await readMetadata(input)
    const codec = metadata.get('avro.codec') ?? 'null'
    const expand = BLOCK_CODECS.get(codec)
    if (!expand) {
      throw new BadRecord(
        `its codec is ${JSON.stringify(codec.slice(0, 50))}. Write it with one of ${[...BLOCK_CODECS.keys()].join(', ')}`,
      )
    }
    let writer
    try {
      writer = parseType(JSON.parse(metadata.get('avro.schema') ?? ''), 'writer')
    } catch (error) {
      throw new BadRecord(`its schema is not valid Avro: ${messageOf(error)}`)
    }
    return new ContainerReader(input, writer, expand, await exactly(input, MARKER_BYTES))
  }

  private constructor(
    private readonly input: ByteStream,
    readonly writer: AvroType,
    private readonly expand: BlockCodec,
    private readonly marker: Buffer,
  ) {}

  /** Each block's values, read through the schema given. They are decoded as they are asked for. */
  async *blocks(definition: unknown): AsyncGenerator<Iterable<unknown>> {
    const { input } = this
    const reader = this.readerFor(parseType(definition))
    while ((await input.peek(1)).length > 0) {
      const count = await readLong(input)
      const stored = await readSized(input, MAX_BLOCK_BYTES)
      if (!this.marker.equals(await exactly(input, MARKER_BYTES)))
        throw damaged('a block lacks its end marker')
      let bytes
      try {
        bytes = await this.expand(stored, MAX_BLOCK_BYTES)
      } catch (error) {
        throw error instanceof TooLarge ? tooLarge() : damaged(messageOf(error))
      }
      yield this.values(reader, bytes, count)
    }
  }

  private *values(reader: Reader, bytes: Buffer, count: number): Generator<unknown> {
    try {
      if (count < 0 || count > bytes.length + MAX_EMPTY_ITEMS)
        throw new Error(`a block claims ${count} records`)
      const tap = new ReadTap()
      tap.begin(bytes, 0, bytes.length)
      for (let read = 0; read < count; read++) yield reader._read(tap)
      if (tap.position < bytes.length) throw new Error('a block holds more than its records')
    } catch (error) {
      throw error instanceof SchemaMismatch ? error : damaged(messageOf(error))
    }
  }

  private readerFor(type: AvroType): Reader {
    try {
      return readerOf(this.writer, type)
    } catch (error) {
      throw new BadRecord(
        `its schema does not fit the topic's: ${messageOf(error)}. Check the topic's name, or give new fields ` +
          'a default, and renamed fields or records an alias',
      )
    }
  }
}

function tooLarge(): BadRecord {
  return new BadRecord(
    `its header or a block passes the limit of ${MAX_BLOCK_BYTES / 2 ** 20} MB. Write it with smaller blocks`,
  )
}

function damaged(how: string): BadRecord {
  return new BadRecord(`it is damaged: ${how}`)
}

async function readMetadata(input: ByteStream): Promise<Map<string, string>> {
  const metadata = new Map<string, string>()
  let [room, entries] = [MAX_BLOCK_BYTES, 0]
  const text = async (): Promise<string> => {
    const bytes = await readSized(input, room)
    room -= bytes.length
    return bytes.toString()
  }
  for (let count; (count = await readLong(input)) !== 0;) {
    // A negative count is followed by a size in bytes.
    if (count < 0) await readLong(input)
    if ((entries += Math.abs(count)) > MOST_METADATA) throw damaged(`its header claims ${entries} entries`)
    for (let left = Math.abs(count); left > 0; left--) metadata.set(await text(), await text())
  }
  return metadata
}

async function readLong(input: ByteStream): Promise<number> {
  const last = (await input.peek(LONGEST_VARINT)).findIndex((byte) => byte < 0x80)
  return new ByteReader().open(await exactly(input, last < 0 ? LONGEST_VARINT : last + 1)).varint()
}

async function readSized(input: ByteStream, most: number): Promise<Buffer> {
  const size = await readLong(input)
  if (size < 0) throw damaged('a size is negative')
  if (size > most) throw tooLarge()
  return exactly(input, size)
}

async function exactly(input: ByteStream, size: number): Promise<Buffer> {
  const bytes = await input.take(size)
  if (bytes.length < size) throw new BadRecord('it was cut short')
  return bytes
}
