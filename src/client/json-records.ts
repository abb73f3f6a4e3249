import type { Codec } from '../avro/codec.js'
import { isObject } from '../avro/containers.js'
import { BadRecord } from '../base/errors.js'
import type { Channel } from '../declarations/topic.js'
import type { Header } from '../records/record.js'
import type { Outgoing } from '../runtime/outgoing.js'

const ENVELOPE_FIELDS = ['key', 'value', 'partition', 'offset', 'timestamp', 'headers']

/** Returns a function that takes a value's JSON, or a line as `weir read --json` prints it. */
export function jsonToRecord(channel: Channel, codec: Codec<unknown>): (json: unknown) => Outgoing {
  const own = (channel.schema.definition as { fields: { name: string }[] }).fields.map(({ name }) => name)
  // Where a value can have a `value` of its own, only a position that it cannot have tells them apart.
  const telltales = (own.includes('value') ? ['partition', 'offset'] : ['value']).filter(
    (name) => !own.includes(name),
  )
  const isEnvelope = (json: Record<string, unknown>): boolean =>
    'value' in json &&
    telltales.some((name) => name in json) &&
    Object.keys(json).every((name) => ENVELOPE_FIELDS.includes(name))

  return (json) => {
    if (!isObject(json)) throw new BadRecord('not a JSON object')
    if (!isEnvelope(json)) return { value: codec.fromJson(json) }
    return {
      key: json.key,
      value: codec.fromJson(json.value),
      timestamp: timestampOf(json.timestamp),
      headers: headersOf(json.headers ?? {}),
    }
  }
}

export function timestampOf(json: unknown): number | undefined {
  // Kafka's -1 means that the record has none.
  if (json === undefined || json === null || json === -1) return undefined
  if (Number.isSafeInteger(json) && (json as number) >= 0) return json as number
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
