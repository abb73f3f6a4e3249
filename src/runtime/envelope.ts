import { extensibleCopy } from '../base/copy.js'
import type { Message } from '../declarations/message.js'
import { ORIGIN, type Format } from '../operators/step.js'
import type { ByteReader } from '../records/byte-reader.js'
import type { ByteWriter } from '../records/byte-writer.js'
import { readField, readText, writeField, writeRange, writeText } from '../records/fields.js'
import { pack, unpack } from '../values/any-value.js'
import type { MessageReaders } from './messages.js'
import { Origin } from './origin.js'

type Fields = Record<string, unknown>

/**
 * A message at rest: its original record, and as MessagePack whatever the pipeline has changed since. A value
 * that is untouched is decoded afresh when the envelope is opened, and so follows changes to the schema.
 */
export class Envelope {
  constructor(
    readonly origin: Origin,
    readonly changes: Buffer | undefined,
  ) {}

  static around(message: Message): Envelope {
    const origin = Origin.of(message) ?? Origin.unknown(message)
    return new Envelope(origin, message === origin.message ? undefined : changesTo(origin.message, message))
  }

  static read(reader: ByteReader): Envelope {
    const topic = readText(reader)
    const partition = reader.varint()
    const offset = reader.varint()
    const timestamp = reader.varint()
    const trail = readText(reader)
    let bytes: Buffer | undefined
    let start = 0
    let end: number
    if (reader.lasting) {
      const length = reader.varint()
      bytes = length < 0 ? undefined : reader.bytes
      start = reader.skip(Math.max(length, 0))
      end = reader.position
    } else {
      bytes = readField(reader)
      end = bytes?.length ?? 0
    }
    const origin = new Origin(topic, partition, offset, timestamp, bytes, start, end, trail)
    return new Envelope(origin, readField(reader))
  }

  /** About how many bytes it takes to store. */
  get size(): number {
    const { topic, trail, start, end } = this.origin
    return topic.length + trail.length + end - start + (this.changes?.length ?? 0)
  }

  write(out: ByteWriter): void {
    const { topic, partition, offset, timestamp, trail, bytes, start, end } = this.origin
    writeText(out, topic)
    out.varint(partition)
    out.varint(offset)
    out.varint(timestamp)
    writeText(out, trail)
    if (bytes) writeRange(out, bytes, start, end)
    else writeField(out, undefined)
    writeField(out, this.changes)
  }

  open(readers: MessageReaders): Message {
    const { origin, changes } = this
    const record = origin.record()
    const original = record && readers.of(origin.topic).read(record, origin)
    if (!changes) return original!
    const message = Object.assign(extensibleCopy(original ?? {}), unpack(changes))
    message[ORIGIN] = origin
    return message as unknown as Message
  }
}

export const ENVELOPE: Format<Envelope> = {
  version: 1,
  write: (out, envelope) => envelope.write(out),
  read: (reader) => Envelope.read(reader),
}

function changesTo(original: Message | undefined, message: Message): Buffer | undefined {
  const before = (original ?? {}) as Fields
  const after = message as unknown as Fields
  let changes: Fields | undefined
  for (const field in after) if (before[field] !== after[field]) (changes ??= {})[field] = after[field]
  for (const field in before)
    if (!(field in after) && before[field] !== undefined) (changes ??= {})[field] = undefined
  return changes && pack(changes)
}
