import { UnknownFormat } from '../base/errors.js'
import type { Format } from '../operators/step.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { readText, writeText } from '../records/fields.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { Envelope } from './envelope.js'
import type { MessageReaders } from './messages.js'

/** A message on its way to an entry of the pipeline: a source, or an operator's input. */
export interface Parcel {
  readonly entry: string
  /** Decides which task handles it, and what it must stay in order with. */
  readonly key: string
  readonly envelope: Envelope
}

const FORMAT = 1

export function sourceEntry(topic: string): string {
  return `from ${topic}`
}

export function parcelFormat(readers: MessageReaders): Format<Parcel> {
  return {
    version: FORMAT,
    write: writeParcel,
    read: (reader) => ({
      entry: readText(reader),
      key: readText(reader),
      envelope: Envelope.read(readers, reader),
    }),
  }
}

function writeParcel(out: ByteWriter, { entry, key, envelope }: Parcel): void {
  writeText(out, entry)
  writeText(out, key)
  envelope.write(out)
}

const draft = new ByteWriter()

/** The value of a record on the job's shuffle topic. It is valid until the next call. */
export function shuffleValue(parcel: Parcel): Buffer {
  draft.length = 0
  draft.varint(FORMAT)
  writeParcel(draft, parcel)
  return draft.written()
}

export function readShuffled(format: Format<Parcel>, record: RecordCursor): Parcel {
  const reader = new ByteReader().open(record.bytes, record.valueStart, record.valueEnd)
  const version = reader.varint()
  if (version !== FORMAT) throw new UnknownFormat("A record on the job's shuffle topic", version)
  return format.read(reader)
}
