import type { ByteStream } from '../avro/byte-stream.js'
import { parseJson, type Codec } from '../avro/codec.js'
import { ContainerReader } from '../avro/container-reader.js'
import { CONTAINER_MAGIC } from '../avro/container-writer.js'
import { BadRecord } from '../base/errors.js'
import type { Channel } from '../declarations/topic.js'
import type { Outgoing } from '../runtime/outgoing.js'
import { ARCHIVED_RECORD, archiveSchema, type Archived } from './archived.js'
import { JsonItems } from './json-items.js'
import { jsonToRecord } from './json-records.js'

/** One record of a file. */
export interface Item {
  readonly unit: 'line' | 'record'
  readonly number: number
  /** Throws a `BadRecord` if it is not fit to publish. */
  read(): Outgoing | Archived
}

/** The items of JSON or of an Avro container file, in runs. Throws a `BadRecord` if it cannot go on. */
export async function* itemsOf(
  input: ByteStream,
  channel: Channel,
  codec: Codec<unknown>,
): AsyncGenerator<Iterable<Item>> {
  const isAvro = CONTAINER_MAGIC.equals(await input.peek(CONTAINER_MAGIC.length))
  yield* isAvro ? avroItems(input, channel) : jsonItems(input, channel, codec)
}

async function* avroItems(input: ByteStream, channel: Channel): AsyncGenerator<Iterable<Item>> {
  const file = await ContainerReader.open(input)
  const isArchive = file.writer.name === ARCHIVED_RECORD
  let number = 0
  function* items(values: Iterable<unknown>): Generator<Item> {
    for (const value of values)
      yield { unit: 'record', number: ++number, read: () => (isArchive ? (value as Archived) : { value }) }
  }
  for await (const values of file.blocks(isArchive ? archiveSchema(channel) : channel.schema.definition))
    yield items(values)
}

async function* jsonItems(
  input: ByteStream,
  channel: Channel,
  codec: Codec<unknown>,
): AsyncGenerator<Iterable<Item>> {
  const toRecord = jsonToRecord(channel, codec)
  const found: Item[] = []
  const items = new JsonItems((text, number) =>
    found.push({ unit: 'line', number, read: () => toRecord(parseJson(text)) }),
  )
  const utf8 = new TextDecoder('utf-8', { fatal: true })
  const decode = (bytes?: Buffer): string => {
    try {
      return utf8.decode(bytes, { stream: bytes !== undefined })
    } catch {
      throw new BadRecord('it is not UTF-8 text. Save it as UTF-8')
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
