import type { Message } from '../declarations/message.js'
import { ORIGIN, type Format } from '../operators/step.js'
import { pack, unpack } from '../records/any-value.js'
import type { ByteReader } from '../records/byte-reader.js'
import type { ByteWriter } from '../records/byte-writer.js'
import { readField, readText, writeField, writeText } from '../records/fields.js'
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
    const body = readField(reader)
    const origin = new Origin(topic, partition, offset, timestamp, body, 0, body?.length ?? 0, trail)
    return new Envelope(origin, readField(reader))
  }

  write(out: ByteWriter): void {
    const { topic, partition, offset, timestamp, trail, bytes, start, end } = this.origin
    writeText(out, topic)
    out.varint(partition)
    out.varint(offset)
    out.varint(timestamp)
    writeText(out, trail)
    writeField(out, bytes?.subarray(start, end))
    writeField(out, this.changes)
  }

  open(readers: MessageReaders): Message {
    const { origin, changes } = this
    const record = origin.record()
    const original = record && readers.of(origin.topic).read(record, origin)
    return changes
      ? ({ ...original, ...(unpack(changes) as Fields), [ORIGIN]: origin } as unknown as Message)
      : original!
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
  const changed = Object.keys({ ...before, ...after }).filter((field) => before[field] !== after[field])
  return changed.length > 0
    ? pack(Object.fromEntries(changed.map((field) => [field, after[field]])))
    : undefined
}
