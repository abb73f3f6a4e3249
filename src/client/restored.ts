import { isDeepStrictEqual } from 'node:util'
import type { Codec } from '../codecs/codec.js'
import { BadRecord } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import type { Channel } from '../declarations/topic.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { RawRecord } from '../records/record.js'
import type { Archived } from './archived.js'

const draft = new ByteWriter()

/** The record that was archived. Its value is valid until the next call. May throw `Pending`. */
export function restored(
  channel: Channel,
  codec: Codec<unknown>,
  archived: Archived,
  now: number,
): RawRecord {
  const key = archived.keyBytes ?? (archived.key === null ? null : codec.encodeKey(archived.key))
  if (!key && channel.kind === 'table') throw new BadRecord("a table's row needs a key")
  return {
    key,
    value: valueOf(codec, archived),
    headers: archived.headers.map(({ name, value }) => [name, value]),
    timestamp: archived.timestamp < 0 ? now : archived.timestamp,
  }
}

function valueOf(codec: Codec<unknown>, { value, valueBytes }: Archived): Buffer | null {
  if (value === null) return valueBytes
  draft.length = 0
  codec.encode(value, draft)
  if (!valueBytes) return draft.written()
  // The original has more fields, but its schema's id may mean something else in this registry.
  try {
    const same = isDeepStrictEqual(
      codec.decode(valueBytes, 0, valueBytes.length),
      codec.decode(draft.bytes, 0, draft.length),
    )
    if (same) return valueBytes
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error
  }
  warnRarely(
    "Some records had fields that the project's schema lacks. They are published without them, as their " +
      'value was edited or this registry does not have their schema.',
  )
  return draft.written()
}
