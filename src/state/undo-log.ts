import { UnknownFormat } from '../base/errors.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { readText, writeText } from '../records/fields.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { DELETED, type Cells } from './cells.js'

const FORMAT = 1
const RECORD_BYTES = 256 * 1024

/** Where in a job's history something was done: after this many rewinds, and since this mark. */
export interface Stamp {
  readonly epoch: number
  /** Marks are numbered by the clock, in milliseconds. */
  readonly mark: number
}

/** What keys held at the last mark, noted as each is first changed, and packed many to a record. */
export class UndoLog {
  private readonly entries = new ByteWriter(1024)
  /** Where each record but the first starts. */
  private readonly starts: number[] = []

  get length(): number {
    return this.entries.length
  }

  add(cells: Cells, cell: number): void {
    const { entries, starts } = this
    const { view } = cells.heap
    const [keyStart, valueStart, valueEnd] = [
      cells.keyStart(cell),
      cells.valueStart(cell),
      cells.valueEnd(cell),
    ]
    const filled = entries.length - (starts.length > 0 ? starts[starts.length - 1]! : 0)
    if (filled > 0 && filled + valueEnd - keyStart > RECORD_BYTES) starts.push(entries.length)
    entries.varint(cells.store(cell))
    entries.varint(valueStart - keyStart)
    entries.copy(view, keyStart, valueStart)
    if (cells.flags(cell) & DELETED) return entries.varint(-1)
    entries.varint(valueEnd - valueStart)
    entries.copy(view, valueStart, valueEnd)
    entries.varint(cells.stamp(cell))
  }

  truncate(length: number): void {
    this.entries.length = length
    while ((this.starts.at(-1) ?? -1) >= length) this.starts.pop()
  }

  /** Hands over the values of one or more records, and starts empty. `names` are those of the stores. */
  take(stamp: Stamp, names: readonly string[]): Buffer[] {
    const { entries, starts } = this
    const head = new ByteWriter()
    for (const number of [FORMAT, stamp.epoch, stamp.mark, names.length]) head.varint(number)
    for (const name of names) writeText(head, name)
    const values = [0, ...starts].map((start, at) =>
      Buffer.concat([head.written(), entries.bytes.subarray(start, starts[at] ?? entries.length)]),
    )
    this.truncate(0)
    return values
  }
}

/** The ranges are in the record's bytes. A key that had no value has a `valueStart` of -1. */
export type VisitEntry = (
  store: number,
  keyStart: number,
  keyEnd: number,
  valueStart: number,
  valueEnd: number,
  stamp: number,
) => void

export function openUndoRecord(record: RecordCursor): {
  stamp: Stamp
  names: string[]
  each(visit: VisitEntry): void
} {
  const reader = new ByteReader().open(record.bytes, record.valueStart, record.valueEnd)
  const format = reader.varint()
  if (format !== FORMAT) throw new UnknownFormat("A record on the job's undo topic", format)
  const stamp = { epoch: reader.varint(), mark: reader.varint() }
  const names = Array.from({ length: reader.varint() }, () => readText(reader))
  const each = (visit: VisitEntry): void => {
    while (reader.position < reader.end) {
      const store = reader.varint()
      const keyStart = reader.skip(reader.varint())
      const keyEnd = reader.position
      const length = reader.varint()
      if (length < 0) visit(store, keyStart, keyEnd, -1, -1, 0)
      else visit(store, keyStart, keyEnd, reader.skip(length), reader.position, reader.varint())
    }
  }
  return { stamp, names, each }
}
