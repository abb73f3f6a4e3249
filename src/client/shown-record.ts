import { BadRecord } from '../base/errors.js'
import type { Codecs } from '../codecs/codec.js'
import type { Channel } from '../declarations/topic.js'
import type { RecordCursor } from '../records/record-cursor.js'

export type Headers = Readonly<Record<string, string | null>>

/** A record as a reader outside any job sees it. */
export interface ShownRecord {
  readonly key: string | null
  /** Null for a delete, and undefined if it cannot be decoded. */
  readonly value: unknown
  readonly partition: number
  readonly offset: number
  readonly timestamp: number
  readonly headers: Headers
  /** Why the key or the value cannot be decoded, with the bytes of each one that cannot. */
  readonly error?: string
  readonly keyBase64?: string
  readonly valueBase64?: string
}

/** What to read. A dead letter names its channel in a header, and may name one that is no longer declared. */
export interface Source {
  readonly topic: string
  channelOf(headers: Headers): Channel | undefined
}

export function sourceOf(channel: Channel): Source {
  return { topic: channel.name, channelOf: () => channel }
}

/** May throw `Pending`. */
export function showRecord(codecs: Codecs, source: Source, partition: number, at: RecordCursor): ShownRecord {
  const { bytes, offset, timestamp } = at
  const headers = Object.fromEntries(at.headers().map(([name, value]) => [name, value && value.toString()]))
  const shown: { -readonly [Field in keyof ShownRecord]: ShownRecord[Field] } = {
    key: null,
    value: null,
    partition,
    offset,
    timestamp,
    headers,
  }
  const channel = source.channelOf(headers)
  try {
    // A dead letter that had no record has its message's key, as text.
    const keyed = headers['weir-original'] === 'none' ? undefined : channel
    if (at.keyStart >= 0) shown.key = codecs.decodeKey(bytes, at.keyStart, at.keyEnd, keyed)
  } catch (error) {
    shown.error = reasonOf(error)
    shown.keyBase64 = bytes.toString('base64', at.keyStart, at.keyEnd)
  }
  if (at.valueStart < 0) return shown
  try {
    if (!channel) throw new BadRecord('this project does not declare its topic')
    shown.value = codecs.of(channel).decode(bytes, at.valueStart, at.valueEnd)
  } catch (error) {
    shown.value = undefined
    shown.error = reasonOf(error)
    shown.valueBase64 = bytes.toString('base64', at.valueStart, at.valueEnd)
  }
  return shown
}

/** The text of a record's key, or undefined if it has none that can be read. May throw `Pending`. */
export function keyOf(codecs: Codecs, at: RecordCursor, channel?: Channel): string | undefined {
  try {
    return at.keyStart < 0 ? undefined : codecs.decodeKey(at.bytes, at.keyStart, at.keyEnd, channel)
  } catch (error) {
    if (error instanceof BadRecord) return undefined
    throw error
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof BadRecord) return error.message
  throw error
}

export function letterSource(topic: string, channels: readonly Channel[]): Source {
  return { topic, channelOf: (headers) => channels.find(({ name }) => name === headers['weir-topic']) }
}
