import { isUtf8 } from 'node:buffer'
import { stringifyJson } from '../avro/json-text.js'
import { BadRecord } from '../base/errors.js'
import { type Codecs } from '../codecs/codec.js'
import { validate } from '../codecs/formats.js'
import type { Channel } from '../declarations/topic.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { keyOf } from './shown-record.js'

export const ARCHIVED_RECORD = 'WeirArchivedRecord'

/** A record with all that is needed to publish it again. It is also the value of `archiveSchema`. */
export interface Archived {
  readonly key: string | null
  readonly value: unknown
  readonly partition: number
  readonly offset: number
  readonly timestamp: number
  readonly headers: readonly { readonly name: string; readonly value: Buffer | null }[]
  /** The original bytes of a key that cannot be decoded. */
  readonly keyBytes: Buffer | null
  /** The same for a value, and for one with fields that the channel's schema does not have. */
  readonly valueBytes: Buffer | null
  readonly error: string | null
}

/** A value that is not one Avro record is kept as its JSON text. */
export function archiveSchema({ schema }: Channel): object {
  const optional = (name: string, type: unknown): object => ({ name, type: ['null', type], default: null })
  const header = {
    type: 'record',
    name: 'WeirHeader',
    fields: [{ name: 'name', type: 'string' }, optional('value', 'bytes')],
  }
  // It has no namespace, which a value's schema without one would inherit.
  return {
    type: 'record',
    name: ARCHIVED_RECORD,
    fields: [
      optional('key', 'string'),
      optional('value', schema.format ? 'string' : schema.definition),
      { name: 'partition', type: 'int' },
      { name: 'offset', type: 'long' },
      { name: 'timestamp', type: { type: 'long', logicalType: 'timestamp-millis' } },
      { name: 'headers', type: { type: 'array', items: header } },
      optional('keyBytes', 'bytes'),
      optional('valueBytes', 'bytes'),
      optional('error', 'string'),
    ],
  }
}

/** May throw `Pending`. The result shares the batch's memory. */
export function archive(codecs: Codecs, channel: Channel, partition: number, at: RecordCursor): Archived {
  const { bytes, offset, timestamp, valueStart, valueEnd } = at
  const text = keyOf(codecs, at, channel)
  // As text, such a key would be read as Avro.
  const key = text === undefined || text.startsWith('\0') ? null : text
  const keyBytes = key === null && at.keyStart >= 0 ? bytes.subarray(at.keyStart, at.keyEnd) : null
  let error = keyBytes && 'the key cannot be decoded'
  let value: unknown = null
  let whole = true
  try {
    if (valueStart >= 0) {
      const codec = codecs.of(channel)
      value = codec.decode(bytes, valueStart, valueEnd)
      // Reading lets through some values that writing refuses.
      validate(channel.schema, value)
      whole = codec.readsWhole(bytes, valueStart, valueEnd)
    }
  } catch (failure) {
    if (!(failure instanceof BadRecord)) throw failure
    ;[value, whole, error] = [null, false, failure.message]
  }
  const headers = at.headerCount === 0 ? [] : at.headers().map(([name, value]) => ({ name, value }))
  const valueBytes = whole ? null : bytes.subarray(valueStart, valueEnd)
  return { key, value, partition, offset, timestamp, headers, keyBytes, valueBytes, error }
}

/** As `weir read --json` prints it, but for what that would lose. */
export function archivedJson(record: Archived): string {
  const { key, value, partition, offset, timestamp, headers, keyBytes, valueBytes, error } = record
  // A null value would read as a delete.
  const content = value === null && valueBytes ? '' : `"value":${stringifyJson(value)},`
  const rest = {
    partition,
    offset,
    timestamp,
    headers: headersJson(headers),
    keyBase64: keyBytes?.toString('base64'),
    valueBase64: valueBytes?.toString('base64'),
    error: error ?? undefined,
  }
  return `{"key":${JSON.stringify(key)},${content}${JSON.stringify(rest).slice(1)}`
}

/** An object, unless that would lose bytes, a repeated name or the order. */
function headersJson(headers: Archived['headers']): object {
  const object: Record<string, string | null> = {}
  for (const { name, value } of headers) {
    if (name in object || /^\d+$/.test(name) || (value && !isUtf8(value))) {
      return headers.map(({ name, value }) =>
        value && !isUtf8(value)
          ? { name, valueBase64: value.toString('base64') }
          : { name, value: value && value.toString() },
      )
    }
    object[name] = value && value.toString()
  }
  return object
}
