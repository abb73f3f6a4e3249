import { randomUUID } from 'node:crypto'
import { extensibleCopy } from '../base/copy.js'
import { BadRecord } from '../base/errors.js'
import { checkOptions } from '../base/options.js'
import type { Codecs, Encoder } from '../codecs/codec.js'
import { setAt, valueAt } from '../declarations/roles.js'
import type { Channel } from '../declarations/topic.js'
import type { RawRecord } from '../records/record.js'
import { recordOf } from '../runtime/outgoing.js'
import { isObject } from '../values/plain.js'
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

/** A record that lacks only its schemas' ids. */
export interface Draft extends RawRecord {
  readonly key: Buffer
  readonly bytes: number
  /** For a key or value in Confluent's framing: the place of its schema among the codec's subjects. */
  readonly keySubject: number | undefined
  readonly valueSubject: number | undefined
  /** A UUID that was made for this record, and so is in no other. */
  readonly madeId: string | undefined
}

/** Encodes at once, with no registry, so that a caller may change a value as soon as `publish` returns. */
export class Drafter {
  private readonly encodings = new WeakMap<Channel, Encoder>()

  constructor(private readonly real: Codecs) {}

  draft(channel: Channel, given: unknown, options: PublishOptions): Draft[] {
    checkOptions('publish()', options, ['key', 'headers', 'timestamp'])
    const codec = this.real.of(channel)
    const encoder = this.encodings.get(channel) ?? this.encodings.set(channel, codec.drafting()).get(channel)!
    const framedKey = typeof channel.keyFormat !== 'string'
    const framedValue = codec.subjects.length > Number(framedKey)
    const [timestamp, headers] = [timestampOf(options.timestamp), headersOf(options.headers ?? {})]
    const now = Date.now()
    let total = 0
    const draftOne = (value: unknown): Draft => {
      const encode = (value: unknown) =>
        recordOf(channel, encoder, { key: options.key, value, timestamp, headers }, now)
      const [record, madeId] = withId(channel.filled.id, value, encode)
      const bytes = record.headers.reduce(
        (sum, [name, text]) => sum + Buffer.byteLength(name) + (text?.length ?? 0) + FRAMING_BYTES,
        record.key.length + (record.value?.length ?? 0) + FRAMING_BYTES,
      )
      total += bytes
      const keySubject = framedKey ? record.key.readInt32BE(1) : undefined
      const valueSubject = framedValue ? record.value?.readInt32BE(1) : undefined
      return {
        ...record,
        value: record.value && Buffer.from(record.value),
        bytes,
        madeId,
        keySubject,
        valueSubject,
      }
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
}

/** Encodes the value with a new UUID in its id field, if that is empty and can hold one. */
function withId<R>(
  path: string | undefined,
  value: unknown,
  encode: (value: unknown) => R,
): [R, string | undefined] {
  if (path === undefined || !isObject(value) || (valueAt(value, path) ?? null) !== null)
    return [encode(value), undefined]
  const [copy, id] = [extensibleCopy(value), randomUUID()]
  setAt(copy, path, id)
  try {
    return [encode(copy), id]
  } catch (error) {
    if (error instanceof BadRecord && error.message.startsWith(`${path} `)) return [encode(value), undefined]
    throw error
  }
}

/** Writes the schemas' ids into the draft. */
export function complete({ key, value, keySubject, valueSubject }: Draft, ids: readonly number[]): void {
  if (keySubject !== undefined) key.writeInt32BE(ids[keySubject]!, 1)
  if (valueSubject !== undefined) value!.writeInt32BE(ids[valueSubject]!, 1)
}
