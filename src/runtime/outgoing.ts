import { randomUUID } from 'node:crypto'
import type { Encoder } from '../codecs/codec.js'
import { BadRecord } from '../base/errors.js'
import { checkedKey } from '../declarations/keys.js'
import { valueAt, type ByRole, type Role } from '../declarations/roles.js'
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
  /** For the roles that the channel keeps in headers, where `headers` lacks them. Default: a new id, and the timestamp. */
  readonly roles?: { readonly id?: string; readonly version?: number | undefined; readonly time?: number }
}

const draft = new ByteWriter()

/** Validates and encodes, or throws a `BadRecord`. The record's value is valid until the next call. */
export function recordOf(
  channel: Channel,
  codec: Encoder,
  outgoing: Outgoing,
  now: number,
): RawRecord & { readonly key: Buffer } {
  const value = encode(channel, codec, outgoing.value)
  const text = keyOf(channel, outgoing)
  const timestamp = outgoing.timestamp ?? now
  let headers = outgoing.headers ?? []
  if (channel.headers) headers = withRoles(headers, channel.headers, text, timestamp, outgoing.roles)
  return { key: codec.encodeKey(text), value, headers, timestamp }
}

function withRoles(
  given: readonly Header[],
  names: ByRole,
  key: string,
  timestamp: number,
  { id = randomUUID(), version, time = timestamp }: Outgoing['roles'] = {},
): Header[] {
  const texts = { key, id, version: version?.toString(), time: new Date(time).toJSON() as string | null }
  const headers = [...given]
  for (const [role, name] of Object.entries(names)) {
    const text = texts[role as Role]
    if (name && text && !headers.some(([other]) => other === name)) headers.push([name, Buffer.from(text)])
  }
  return headers
}

export function headersFrom(headers: Readonly<Record<string, string>> = {}): Header[] {
  return Object.entries(headers).map(([name, text]) => [name, Buffer.from(text)])
}

function encode(channel: Channel, codec: Encoder, value: unknown): Buffer | null {
  if (value === null) {
    if (channel.kind === 'table') return null
    throw new BadRecord(`a null value deletes a table's row, but ${channel.name} is a topic`)
  }
  draft.length = 0
  codec.encode(value, draft)
  return draft.written()
}

function keyOf({ kind, name, fields, headers: names }: Channel, { key, value, headers }: Outgoing): string {
  if (names?.key) key ??= headers?.findLast(([name]) => name === names.key)?.[1]?.toString()
  if ((key !== undefined && key !== null) || value === null) return checkedKey('"key"', key)
  if (fields.key) return checkedKey(`the key field "${fields.key}"`, valueAt(value, fields.key))
  throw new BadRecord(
    `${name} has no key field. Name one, as in ${kind}('${name}', …, { key: 'id' }), or give { "key": …, "value": … }`,
  )
}
