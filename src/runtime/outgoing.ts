import type { Codec } from '../avro/codec.js'
import { BadRecord } from '../base/errors.js'
import { checkedKey } from '../declarations/keys.js'
import type { Channel } from '../declarations/topic.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { Header, RawRecord } from '../records/record.js'

export interface Outgoing {
  /** Default: the value's key field. */
  readonly key?: unknown
  /** Null deletes a table's row. */
  readonly value: unknown
  readonly timestamp?: number | undefined
  readonly headers?: readonly Header[] | undefined
}

const draft = new ByteWriter()

/** Validates and encodes, or throws a `BadRecord`. The record's value is valid until the next call. */
export function recordOf(
  channel: Channel,
  codec: Codec<unknown>,
  outgoing: Outgoing,
  now: number,
): RawRecord & { readonly key: Buffer } {
  const value = encode(channel, codec, outgoing.value)
  const key = Buffer.from(keyOf(channel, outgoing))
  if (key[0] === 0) throw new BadRecord('the key starts with a zero byte, so it would be read as Avro')
  return { key, value, headers: outgoing.headers ?? [], timestamp: outgoing.timestamp ?? now }
}

export function headersFrom(headers: Readonly<Record<string, string>> = {}): Header[] {
  return Object.entries(headers).map(([name, text]) => [name, Buffer.from(text)])
}

function encode(channel: Channel, codec: Codec<unknown>, value: unknown): Buffer | null {
  if (value === null) {
    if (channel.kind === 'table') return null
    throw new BadRecord(`a null value deletes a table's row, but ${channel.name} is a topic`)
  }
  draft.length = 0
  codec.encode(value, draft)
  return draft.written()
}

function keyOf({ kind, name, fields }: Channel, { key, value }: Outgoing): string {
  if ((key !== undefined && key !== null) || value === null) return checkedKey('"key"', key)
  if (fields.key)
    return checkedKey(`the key field "${fields.key}"`, (value as Record<string, unknown>)[fields.key])
  throw new BadRecord(
    `${name} has no key field. Name one, as in ${kind}('${name}', …, { key: 'id' }), or give { "key": …, "value": … }`,
  )
}
