import { randomUUID } from 'node:crypto'
import type { Codec, Codecs } from '../avro/codec.js'
import { isObject, type RecordType } from '../avro/containers.js'
import { writeFramed } from '../avro/framing.js'
import { parseType } from '../avro/parse-type.js'
import { BadRecord } from '../base/errors.js'
import { checkOptions } from '../base/options.js'
import type { Channel } from '../declarations/topic.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { RawRecord } from '../records/record.js'
import { recordOf } from '../runtime/outgoing.js'
import { headersOf, timestampOf } from './json-records.js'

/** One call is one transaction, which has 10 s to commit. */
const MAX_CALL_BYTES = 16 * 2 ** 20
/** The most that lengths add to a record's key and value, or to a header. */
const FRAMING_BYTES = 16

export interface PublishOptions {
  /** Default: the value's key field. */
  readonly key?: string | number | bigint | undefined
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** In milliseconds since 1970. Default: now. */
  readonly timestamp?: number | undefined
}

/** A record that lacks only its schema's id. */
export interface Draft extends RawRecord {
  readonly key: Buffer
  readonly bytes: number
  /** A UUID that was made for this record, and so is in no other. */
  readonly madeId: string | undefined
}

interface Encoding {
  readonly codec: Codec<unknown>
  /** The id field, if it can hold a UUID. */
  readonly id: string | undefined
}

/** Encodes at once, with no registry, so that a caller may change a value as soon as `publish` returns. */
export class Drafter {
  private readonly encodings = new WeakMap<Channel, Encoding>()

  constructor(private readonly real: Codecs) {}

  draft(channel: Channel, given: unknown, options: PublishOptions): Draft[] {
    checkOptions('publish()', options, ['key', 'headers', 'timestamp'])
    const { codec, id } = this.encodings.get(channel) ?? this.prepare(channel)
    const [timestamp, headers] = [timestampOf(options.timestamp), headersOf(options.headers ?? {})]
    const overhead = headers.reduce(
      (sum, [name, text]) => sum + Buffer.byteLength(name) + (text?.length ?? 0) + FRAMING_BYTES,
      FRAMING_BYTES,
    )
    const now = Date.now()
    let total = 0
    const draftOne = (value: unknown): Draft => {
      const madeId = id && isObject(value) && (value[id] ?? null) === null ? randomUUID() : undefined
      if (madeId) value = { ...(value as object), [id!]: madeId }
      const record = recordOf(channel, codec, { key: options.key, value, timestamp, headers }, now)
      const bytes = record.key.length + (record.value?.length ?? 0) + overhead
      total += bytes
      return { ...record, value: record.value && Buffer.from(record.value), bytes, madeId }
    }
    if (!Array.isArray(given)) return [draftOne(given)]
    return Array.from(given, (value, index) => {
      try {
        const draft = draftOne(value)
        if (total <= MAX_CALL_BYTES) return draft
        throw new BadRecord('the list passes the limit of 16 MB. Publish it in parts')
      } catch (error) {
        throw error instanceof BadRecord ? new BadRecord(`At index ${index}: ${error.message}`) : error
      }
    })
  }

  private prepare(channel: Channel): Encoding {
    const codec = Object.create(this.real.of(channel)) as Codec<unknown>
    const type = parseType(channel.schema.definition) as RecordType
    codec.encode = (value, out) => writeFramed(type, 0, value, out)
    let field = type.fields.find(({ name }) => name === channel.fields.id)
    try {
      if (field) writeFramed(field.type, 0, randomUUID(), new ByteWriter())
    } catch {
      field = undefined
    }
    const encoding = { codec, id: field?.name }
    this.encodings.set(channel, encoding)
    return encoding
  }
}
