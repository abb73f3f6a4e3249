import type { Codec, Codecs } from '../codecs/codec.js'
import { BadRecord, SchemaMismatch } from '../base/errors.js'
import { checkedKey, keyText } from '../declarations/keys.js'
import type { Message } from '../declarations/message.js'
import { getterOf, type Role } from '../declarations/roles.js'
import type { Channel } from '../declarations/topic.js'
import { ORIGIN } from '../operators/step.js'
import { writeBody } from '../records/batch-writer.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { epochOf, readLabel, versionIn } from '../records/row-label.js'
import { Origin } from './origin.js'

type FieldGetter = (value: unknown, headers: Message['headers']) => unknown

const NO_HEADERS = Object.freeze({})

/** Turns one input's records into messages. */
export class MessageReader {
  private readonly codec: Codec<unknown>
  private readonly field: Record<Role, FieldGetter>

  constructor(
    readonly channel: Channel,
    codecs: Codecs,
    private readonly epochs: Record<string, number>,
  ) {
    const get = (role: Role): FieldGetter => getter(channel.fields[role], channel.headers?.[role])
    this.codec = codecs.of(channel)
    this.field = { key: get('key'), version: get('version'), id: get('id'), time: get('time') }
  }

  /** Throws a `BadRecord`, or `Pending` while a schema loads. */
  read(record: RecordCursor, origin: Origin): Message {
    const { kind, name } = this.channel
    const { bytes } = record
    if (record.valueStart < 0 && kind !== 'table') {
      throw new BadRecord(`the record has no value. If ${name} holds deletes, declare it with table()`)
    }
    const value = record.valueStart < 0 ? null : this.codec.decode(bytes, record.valueStart, record.valueEnd)
    const headers = record.headerCount === 0 ? NO_HEADERS : textHeaders(record)
    const key =
      record.keyEnd > record.keyStart
        ? this.codec.keys.decode(bytes, record.keyStart, record.keyEnd)
        : keyText(this.field.key(value, headers))
    if (!key) throw this.noKey()
    const version =
      (kind === 'table' ? versionIn(readLabel(record)) : undefined) ?? this.field.version(value, headers)
    const time = this.field.time(value, headers)
    const message = {
      key: checkedKey("the record's key", key),
      value,
      version: typeof version === 'number' ? version : asNumber(version),
      id: keyText(this.field.id(value, headers)),
      timestamp: time === undefined ? record.timestamp : (asTime(time) ?? record.timestamp),
      headers,
      topic: name,
      partition: origin.partition,
      offset: origin.offset,
      [ORIGIN]: origin,
    }
    if (kind === 'table' && epochOf(message) > (this.epochs[name] ?? 0)) this.epochs[name] = epochOf(message)
    return (origin.message = message)
  }

  /** The message that `value` would be if it were a record of this input. */
  fabricate(key: string, value: unknown, timestamp: number): Message {
    const framed = new ByteWriter()
    this.codec.encode(value, framed)
    const body = new ByteWriter()
    writeBody(body, { key: this.codec.encodeKey(key), value: framed.written(), headers: [] })
    const origin = new Origin(
      this.channel.name,
      -1,
      -1,
      timestamp,
      body.bytes,
      0,
      body.length,
      this.trailOf(key, value),
    )
    return this.read(origin.record()!, origin)
  }

  /** The same for a value that need not fit the schema. */
  imitate(key: string, value: unknown, timestamp: number): Message {
    const { name } = this.channel
    const message = {
      key,
      value,
      version: asNumber(this.field.version(value, NO_HEADERS)),
      id: keyText(this.field.id(value, NO_HEADERS)),
      timestamp,
      headers: NO_HEADERS,
      topic: name,
      partition: -1,
      offset: -1,
      [ORIGIN]: new Origin(name, -1, -1, timestamp, undefined, 0, 0, this.trailOf(key, value)),
    }
    return message
  }

  private trailOf(key: string, value: unknown): string {
    return `/${key}@${asNumber(this.field.version(value, NO_HEADERS))}`
  }

  private noKey(): BadRecord {
    const { kind, name, fields, headers } = this.channel
    if (headers?.key) return new BadRecord(`the record has no key, and no header ${headers.key}`)
    return new BadRecord(
      fields.key === undefined
        ? `the record has no key. Name a field to take it from: ${kind}('${name}', …, { key: 'field' })`
        : `the record has no key, and its field ${fields.key} is empty`,
    )
  }
}

/** The readers of a job's inputs, by topic. */
export class MessageReaders {
  /** The highest rewind epoch seen on each table. */
  readonly epochs: Record<string, number> = {}
  private readonly readers: Map<string, MessageReader>

  constructor(inputs: readonly Channel[], codecs: Codecs) {
    this.readers = new Map(inputs.map((input) => [input.name, new MessageReader(input, codecs, this.epochs)]))
  }

  of(topic: string): MessageReader {
    const reader = this.readers.get(topic)
    if (!reader) throw new SchemaMismatch(`the job has no input ${JSON.stringify(topic)} in its from`)
    return reader
  }
}

function getter(path: string | undefined, header: string | undefined): FieldGetter {
  if (header !== undefined)
    return (_, headers) => (Object.hasOwn(headers, header) && headers[header]) || undefined
  return path === undefined ? absent : getterOf(path)
}

function absent(): undefined {}

function asNumber(value: unknown): number | undefined {
  return value === undefined || value === null || value === '' ? undefined : Number(value)
}

function asTime(value: unknown): number | undefined {
  if (value === null) return undefined
  const time = typeof value === 'string' && !/^\d{5,}$/.test(value) ? Date.parse(value) : Number(value)
  if (!Number.isFinite(time)) throw new BadRecord("the record's time is neither milliseconds nor an ISO date")
  return Math.floor(time)
}

function textHeaders(record: RecordCursor): Record<string, string> {
  return Object.fromEntries(record.headers().map(([name, value]) => [name, value?.toString() ?? '']))
}
