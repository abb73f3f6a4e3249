import type { Codecs } from '../avro/codec.js'
import { BadRecord } from '../base/errors.js'
import { textAt } from '../records/text.js'

/** A record's Kafka key as text. It is UTF-8, or Avro in Confluent's framing, which starts with a zero. */
export function recordKey(codecs: Codecs, bytes: Buffer, start: number, end: number): string {
  if (bytes[start] === 0 && end - start > 5) return codecs.decodeKey(bytes, start, end)
  const text = bytes[start] === 0 && end > start ? undefined : textAt(bytes, start, end)
  if (text === undefined)
    throw new BadRecord("the record's key is neither UTF-8 text nor Avro in Confluent's framing")
  return text
}
