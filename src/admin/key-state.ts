import { withoutWindow } from '../client/homes.js'
import { holdsPages } from '../operators/call-page.js'
import { splitSlotKey } from '../operators/slots.js'
import type { Format } from '../operators/step.js'
import type { Engine } from '../ports/engine.js'
import { scan } from '../ports/scan.js'
import { ByteReader } from '../records/byte-reader.js'
import { RecordCursor } from '../records/record-cursor.js'
import { PAGE } from '../rewind/held-messages.js'
import { PARCEL } from '../runtime/parcel.js'
import { RETRY_STORE } from '../runtime/retries.js'
import { changeApplier } from '../state/changelog.js'
import { LEDGER_STORE, type State } from '../state/state.js'

export interface KeyPlace {
  readonly key: string
  readonly partition: number
  readonly stateTopic: string
  readonly tables: readonly string[]
}

const TASK_ENTRY = `${LEDGER_STORE}:`

/** Restores what a task has committed for one key. Memory holds nothing of other keys, and no file is used. */
export async function restoreKey(engine: Engine, state: State, place: KeyPlace): Promise<void> {
  const { key, partition, stateTopic, tables } = place
  const changelogs = [stateTopic, ...tables].map((topic) => ({ topic, partition }))
  const [starts, ends] = await Promise.all([
    engine.listOffsets(changelogs, 'start'),
    engine.listOffsets(changelogs, 'end'),
  ])
  for (const [index, changelog] of changelogs.entries()) {
    const table = index === 0 ? undefined : changelog.topic
    // Apart from the state, which would remember every entry that a busy key ever had.
    const latest = new Map<string, { body: Buffer; timestamp: number }>()
    await scan(engine, { ...changelog, offset: starts[index]!, end: ends[index]! }, (at) => {
      if (at.keyStart < 0) return
      const name = at.bytes.toString('utf8', at.keyStart, at.keyEnd)
      if (at.valueStart < 0) latest.delete(name)
      else if (table ? isRowOf(key, name) : isEntryOf(key, name, at)) {
        const body = Buffer.from(at.bytes.subarray(at.bodyStart, at.bodyEnd))
        latest.set(name, { body, timestamp: at.timestamp })
      } else latest.delete(name)
    })
    const apply = changeApplier(state, table)
    for (const { body, timestamp } of latest.values())
      apply(new RecordCursor().openBody(body, 0, body.length, 0, timestamp))
  }
}

function isRowOf(key: string, rowKey: string): boolean {
  return rowKey.startsWith(key) && (rowKey === key || withoutWindow(rowKey) === key)
}

/** Operators store under the key, under a numbered slot of it, or under a name of that length and the key. */
function isEntryOf(key: string, name: string, at: RecordCursor): boolean {
  if (name.startsWith(TASK_ENTRY)) return true
  const store = name.slice(0, name.indexOf(':'))
  if (store === RETRY_STORE) return holds(at, PARCEL, (parcel) => parcel.key === key)
  if (holdsPages(store)) return holds(at, PAGE, (page) => page.some((one) => one.key === key))
  if (!name.endsWith(key)) return false
  const stored = name.slice(store.length + 1)
  const [slot, rest] = splitSlotKey(stored)
  return stored === key || rest === key || rest.slice(slot) === key
}

/** A value in a later format is kept, for its store to refuse. */
function holds<Value>(at: RecordCursor, format: Format<Value>, test: (value: Value) => boolean): boolean {
  const reader = new ByteReader().open(at.bytes, at.valueStart, at.valueEnd)
  return reader.varint() !== format.version || test(format.read(reader))
}
