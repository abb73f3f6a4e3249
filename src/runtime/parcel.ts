import { UnknownFormat } from '../base/errors.js'
import type { Stamp } from '../history/timeline.js'
import type { Format } from '../operators/step.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { readText, writeText } from '../records/fields.js'
import type { RawRecord } from '../records/record.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { Envelope } from './envelope.js'

/** A message on its way to an entry of the pipeline: a source, or an operator's input. */
export interface Parcel {
  readonly entry: string
  /** Decides which task handles it, and what it must stay in order with. */
  readonly key: string
  readonly envelope: Envelope
}

export function sourceEntry(topic: string): string {
  return `from ${topic}`
}

export const PARCEL: Format<Parcel> = {
  version: 1,
  write(out, { entry, key, envelope }) {
    writeText(out, entry)
    writeText(out, key)
    envelope.write(out)
  },
  read: (reader) => ({ entry: readText(reader), key: readText(reader), envelope: Envelope.read(reader) }),
}

const draft = new ByteWriter()
const reader = new ByteReader(true)

/** A record for the job's shuffle topic. Its value is valid until the next call. */
export function shuffleRecord(parcel: Parcel, stamp: Stamp, timestamp: number): RawRecord {
  draft.length = 0
  draft.varint(PARCEL.version)
  draft.varint(stamp.epoch)
  draft.varint(stamp.mark)
  PARCEL.write(draft, parcel)
  return { key: null, value: draft.written(), headers: [], timestamp }
}

export function readShuffled(record: RecordCursor): { stamp: Stamp; parcel: Parcel } {
  const version = reader.open(record.bytes, record.valueStart, record.valueEnd).varint()
  if (version !== PARCEL.version) throw new UnknownFormat("A record on the job's shuffle topic", version)
  return { stamp: { epoch: reader.varint(), mark: reader.varint() }, parcel: PARCEL.read(reader) }
}
