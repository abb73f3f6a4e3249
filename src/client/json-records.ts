import { parseTime } from '../avro/time-text.js'
import { BadRecord } from '../base/errors.js'
import type { Codec } from '../codecs/codec.js'
import { outlineOf } from '../declarations/outline.js'
import type { Channel } from '../declarations/topic.js'
import type { Header } from '../records/record.js'
import type { Outgoing } from '../runtime/outgoing.js'
import { isObject } from '../values/plain.js'
import type { Archived } from './archived.js'

const ENVELOPE_FIELDS = [
  'key',
  'value',
  'partition',
  'offset',
  'timestamp',
  'headers',
  'keyBase64',
  'valueBase64',
  'error',
]

/** Returns a function that takes a value's JSON, or a line as `weir read --json` or `weir export` prints it. */
export function jsonToRecord(
  channel: Channel,
  codec: Pick<Codec<unknown>, 'fromJson'>,
): (json: unknown) => Outgoing | Archived {
  const own = [...(outlineOf(channel.schema)?.fields()?.keys() ?? [])]
  // Where a value can have a `value` of its own, only a position that it cannot have tells them apart.
  const telltales = (own.includes('value') ? ['partition', 'offset'] : ['value']).filter(
    (name) => !own.includes(name),
  )
  const isEnvelope = (json: Record<string, unknown>): boolean =>
    ('value' in json
      ? telltales.some((name) => name in json)
      : typeof json.valueBase64 === 'string' && !own.includes('valueBase64')) &&
    Object.keys(json).every((name) => ENVELOPE_FIELDS.includes(name))

  return (json) => {
    if (!isObject(json)) throw new BadRecord('not a JSON object')
    if (!isEnvelope(json)) return { value: codec.fromJson(json) }
    const { key, partition, offset } = json
    const value = codec.fromJson(json.value ?? null)
    const time = json.timestamp
    const timestamp = timestampOf(typeof time === 'string' ? timeOf(time) : time)
    const headers = Array.isArray(json.headers)
      ? json.headers.map(listedHeader)
      : headersOf(json.headers ?? {})
    const [keyBytes, valueBytes] = [bytesOf(json, 'keyBase64'), bytesOf(json, 'valueBase64')]
    if (!isIndex(partition) || !isIndex(offset) || (key !== null && typeof key !== 'string')) {
      if (keyBytes ?? valueBytes)
        throw new BadRecord('a line with bytes needs its "key", "partition" and "offset"')
      return { key, value, timestamp, headers }
    }
    const listed = headers.map(([name, value]) => ({ name, value }))
    return {
      key,
      value,
      partition,
      offset,
      timestamp: timestamp ?? -1,
      headers: listed,
      keyBytes,
      valueBytes,
      error: null,
    }
  }
}

function timeOf(text: string): number | bigint {
  const time = parseTime('timestamp-millis', text, ['timestamp'])
  if (time < 0) throw new BadRecord('"timestamp" is before 1970, which Kafka cannot hold')
  return time
}

function isIndex(json: unknown): json is number {
  return Number.isSafeInteger(json) && (json as number) >= 0
}

function listedHeader(json: unknown): Header {
  if (!isObject(json) || typeof json.name !== 'string' || 'value' in json === 'valueBase64' in json)
    throw new BadRecord('each of a list of "headers" needs a "name", and a "value" or a "valueBase64"')
  return 'value' in json
    ? headersOf({ [json.name]: json.value })[0]!
    : [json.name, bytesOf(json, 'valueBase64')]
}

function bytesOf(json: Record<string, unknown>, field: string): Buffer | null {
  const text = json[field] ?? null
  if (text === null) return null
  const bytes = typeof text === 'string' && Buffer.from(text, 'base64')
  // Node skips what it cannot decode.
  if (bytes && bytes.toString('base64') === text) return bytes
  throw new BadRecord(`"${field}" is not valid Base64`)
}

export function timestampOf(json: unknown): number | undefined {
  // Kafka's -1 means that the record has none.
  if (json === undefined || json === null || json === -1) return undefined
  if (isIndex(json)) return json
  throw new BadRecord('"timestamp" must be whole milliseconds since 1970')
}

export function headersOf(json: unknown): Header[] {
  if (!isObject(json)) throw new BadRecord('"headers" must be an object')
  return Object.entries(json).map(([name, text]) => {
    if (text !== null && typeof text !== 'string')
      throw new BadRecord(`the header "${name}" must be text or null`)
    return [name, text === null ? null : Buffer.from(text)]
  })
}
