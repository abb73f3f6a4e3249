import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js'
import type { ByteStream } from '../avro/byte-stream.js'
import { ContainerReader } from '../avro/container-reader.js'
import { CONTAINER_MAGIC } from '../avro/container-writer.js'
import { parseJson } from '../avro/json-text.js'
import { BadRecord, WeirError } from '../base/errors.js'
import type { Codec } from '../codecs/codec.js'
import type { Channel } from '../declarations/topic.js'
import type { Outgoing } from '../runtime/outgoing.js'
import { ARCHIVED_RECORD, archiveSchema, type Archived } from './archived.js'
import { JsonItems } from './json-items.js'
import { jsonToRecord } from './json-records.js'

/** One record of a file. */
export interface Item {
  /** Its place among the items, from 1. */
  readonly number: number
  /** Where it starts, in text. */
  readonly line?: number
  /** Whether the item before it starts on the same line. */
  readonly sharesLine?: boolean
  /** Throws a `BadRecord` if it is not fit to publish. */
  read(): Outgoing | Archived
}

/** The items of JSON or of an Avro container file, in runs. Throws a `BadRecord` if it cannot go on. */
export async function* itemsOf(
  input: ByteStream,
  channel: Channel,
  codec: Codec<unknown>,
  encoding = 'utf-8',
): AsyncGenerator<Iterable<Item>> {
  const start = await input.peek(CONTAINER_MAGIC.length)
  if (CONTAINER_MAGIC.equals(start)) yield* avroItems(input, channel, codec)
  else yield* jsonItems(input, channel, codec, getBOMEncoding(start) ?? encoding)
}

async function* avroItems(
  input: ByteStream,
  channel: Channel,
  codec: Codec<unknown>,
): AsyncGenerator<Iterable<Item>> {
  const file = await ContainerReader.open(input)
  const isArchive = file.writer.name === ARCHIVED_RECORD
  const { format } = channel.schema
  if (format && !isArchive)
    throw new BadRecord(
      `it is an Avro file, but ${channel.name} is not declared with one Avro record. Give it JSON`,
    )
  const unpacked = (record: Archived): Archived =>
    format && record.value !== null
      ? { ...record, value: codec.fromJson(parseJson(record.value as string)) }
      : record
  let number = 0
  function* items(values: Iterable<unknown>): Generator<Item> {
    for (const value of values)
      yield { number: ++number, read: () => (isArchive ? unpacked(value as Archived) : { value }) }
  }
  for await (const values of file.blocks(isArchive ? archiveSchema(channel) : channel.schema.definition))
    yield items(values)
}

async function* jsonItems(
  input: ByteStream,
  channel: Channel,
  codec: Codec<unknown>,
  encoding: string,
): AsyncGenerator<Iterable<Item>> {
  const toRecord = jsonToRecord(channel, codec)
  const found: Item[] = []
  let [number, lastLine] = [0, 0]
  const items = new JsonItems((read, line) => {
    found.push({ number: ++number, line, sharesLine: line === lastLine, read: () => toRecord(read()) })
    lastLine = line
  })
  if (!normalizeEncoding(encoding))
    throw new WeirError('--encoding must be a name such as utf-8, utf-16 or windows-1252.')
  const decoder = new TextDecoder(encoding, { fatal: true })
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined })
    } catch {
      throw new BadRecord(
        `it is not ${encoding.toUpperCase()} text, on line ${items.line} or later. Name its encoding, as in ` +
          '--encoding windows-1252, or save it as UTF-8',
      )
    }
  }
  for await (const bytes of input.rest()) {
    items.push(decode(bytes))
    yield found.splice(0)
  }
  items.push(decode())
  items.end()
  yield found
}
