import type { BatchWriter } from '../records/batch-writer.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter, varintSize, viewOf } from '../records/byte-writer.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { readVersion, writeVersionHeader } from '../records/version-header.js'
import { DELETED, DIRTY, LOGGED } from './cells.js'
import type { Space, State } from './state.js'

// A cell's value starts with a varint label. For a table's row it is the row's version or NO_VERSION, and
// travels as a header. For an operator's own state it is the version of its format, and stays in the value.
export const NO_VERSION = -1

const COLON = 0x3a
const reader = new ByteReader()
const scratch = new ByteWriter()

/** Writes each changed cell once, as a record of its changelog. `writers` has one for each space. */
export function writeChanges(state: State, writers: readonly BatchWriter[]): void {
  const { cells, spaces } = state
  const { bytes, view } = cells.heap
  const prefixes = spaces.map((space) => viewOf(space.table === undefined ? space.prefix : Buffer.alloc(0)))
  for (const listed of state.dirty) {
    const cell = cells.current(listed)
    const flags = cells.flags(cell)
    if (!(flags & DIRTY)) continue
    const deleted = (flags & DELETED) !== 0
    cells.setFlags(cell, (flags & ~DIRTY & ~LOGGED) | (deleted ? 0 : LOGGED))
    if (deleted && !(flags & LOGGED)) continue

    const id = cells.store(cell)
    const prefix = prefixes[id]!
    const keyStart = cells.keyStart(cell)
    const keyEnd = cells.valueStart(cell)
    const valueEnd = cells.valueEnd(cell)
    const isRow = spaces[id]!.table !== undefined
    reader.open(bytes, keyEnd, valueEnd)
    const version = isRow ? reader.varint() : NO_VERSION
    scratch.length = 0
    scratch.varint(version === NO_VERSION ? 0 : 1)
    if (version !== NO_VERSION) writeVersionHeader(scratch, version)

    const keyLength = prefix.byteLength + keyEnd - keyStart
    const valueLength = deleted ? -1 : valueEnd - reader.position
    const bodyLength =
      varintSize(keyLength) + keyLength + varintSize(valueLength) + Math.max(valueLength, 0) + scratch.length
    const out = writers[id]!.begin(cells.stamp(cell), bodyLength)
    out.varint(keyLength)
    out.copy(prefix, 0, prefix.byteLength)
    out.copy(view, keyStart, keyEnd)
    out.varint(valueLength)
    if (!deleted) out.copy(view, reader.position, valueEnd)
    out.copy(scratch.view, 0, scratch.length)
  }
  state.unsaved ||= state.dirty.length > 0
  state.dirty = []
  state.dirtyBytes = 0
}

/** Returns a function that applies one record of a changelog: a table's, or else the job's state topic. */
export function changeApplier(state: State, table: string | undefined): (record: RecordCursor) => void {
  const rows = table === undefined ? undefined : state.tableSpace(table)
  let bytes: Buffer = Buffer.alloc(0)
  let view = viewOf(bytes)
  return (record) => {
    if (record.keyStart < 0) return
    if (record.bytes !== bytes) view = viewOf((bytes = record.bytes))
    const space = rows ?? spaceOfKey(state, record)
    const deleted = record.valueStart < 0
    state.key.setBytes(view, record.keyStart + (rows ? 0 : space.prefix.length), record.keyEnd)
    scratch.length = 0
    if (rows) scratch.varint(readVersion(record) ?? NO_VERSION)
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
