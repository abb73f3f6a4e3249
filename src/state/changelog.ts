import type { BatchWriter } from '../records/batch-writer.js'
import { ByteReader, NO_BYTES } from '../records/byte-reader.js'
import { ByteWriter, varintSize, viewOf } from '../records/byte-writer.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { NO_VERSION, readLabel, writeLabelHeaders } from '../records/row-label.js'
import { DELETED, DIRTY, LOGGED, ON_DISK } from './cells.js'
import type { Space, State } from './state.js'

// A cell's value starts with a varint label. A table's row sends it as headers, so that any consumer can read
// the value. An operator's own state keeps it in the value.

const COLON = 0x3a
const reader = new ByteReader()
const scratch = new ByteWriter()
const recentHeaders = Array.from({ length: 16 }, () => ({
  label: NaN,
  epoch: 0,
  encoded: new ByteWriter(64),
}))
const NO_HEADERS = new ByteWriter(1)
writeLabelHeaders(NO_HEADERS, NO_VERSION, 0)

/** Writes each changed cell once, as a record of its changelog. `writers` has one for each space. */
export function writeChanges(state: State, writers: readonly BatchWriter[]): void {
  const { cells, spaces } = state
  const { bytes, view } = cells.heap
  const prefixes = spaces.map((space) => viewOf(space.table === undefined ? space.prefix : NO_BYTES))
  for (const listed of state.dirty) {
    const cell = cells.current(listed)
    const flags = cells.flags(cell)
    if (!(flags & DIRTY)) continue
    const deleted = (flags & DELETED) !== 0
    cells.setFlags(cell, (flags & ~DIRTY & ~LOGGED) | (deleted ? 0 : LOGGED))
    if (deleted && !(flags & ON_DISK)) cells.discard(cell)
    if (deleted && !(flags & LOGGED)) continue

    const id = cells.store(cell)
    const prefix = prefixes[id]!
    const keyStart = cells.keyStart(cell)
    const keyEnd = cells.valueStart(cell)
    const valueEnd = cells.valueEnd(cell)
    const isRow = spaces[id]!.table !== undefined
    reader.open(bytes, keyEnd, valueEnd)
    const label = isRow ? reader.varint() : NO_VERSION
    const headers = isRow ? headersOf(label, state.epoch) : NO_HEADERS

    const keyLength = prefix.byteLength + keyEnd - keyStart
    const valueLength = deleted ? -1 : valueEnd - reader.position
    const bodyLength =
      varintSize(keyLength) + keyLength + varintSize(valueLength) + Math.max(valueLength, 0) + headers.length
    const out = writers[id]!.begin(cells.stamp(cell), bodyLength)
    out.varint(keyLength)
    out.copy(prefix, 0, prefix.byteLength)
    out.copy(view, keyStart, keyEnd)
    out.varint(valueLength)
    if (!deleted) out.copy(view, reader.position, valueEnd)
    out.copy(headers.view, 0, headers.length)
  }
  state.unsaved ||= state.dirty.length > 0
  state.dirty = []
  state.dirtyBytes = 0
}

/** Rows mostly have one of a few small versions. */
function headersOf(label: number, epoch: number): ByteWriter {
  const recent = recentHeaders[label & 15]!
  if (recent.label !== label || recent.epoch !== epoch) {
    Object.assign(recent, { label, epoch }).encoded.length = 0
    writeLabelHeaders(recent.encoded, label, epoch)
  }
  return recent.encoded
}

/** Returns a function that applies one record of a changelog: a table's, or else the job's state topic. */
export function changeApplier(state: State, table: string | undefined): (record: RecordCursor) => void {
  const rows = table === undefined ? undefined : state.tableSpace(table)
  let bytes = NO_BYTES
  let view = viewOf(bytes)
  return (record) => {
    if (record.keyStart < 0) return
    if (record.bytes !== bytes) view = viewOf((bytes = record.bytes))
    const space = rows ?? spaceOfKey(state, record)
    const deleted = record.valueStart < 0
    state.key.setBytes(view, record.keyStart + (rows ? 0 : space.prefix.length), record.keyEnd)
    scratch.length = 0
    if (rows) scratch.varint(readLabel(record))
    if (!deleted) scratch.copy(view, record.valueStart, record.valueEnd)
    state.apply(space, scratch.view, 0, scratch.length, record.timestamp, deleted)
  }
}

function spaceOfKey(state: State, { bytes, keyStart }: RecordCursor): Space {
  for (const space of state.spaces) {
    const { prefix } = space
    let same = 0
    while (same < prefix.length && bytes[keyStart + same] === prefix[same]) same++
    if (same === prefix.length) return space
  }
  return state.space(bytes.toString('utf8', keyStart, bytes.indexOf(COLON, keyStart)))
}
