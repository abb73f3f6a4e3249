import type { Destination, Rewind } from '../history/orders.js'
import { placeOf, type Mark, type Offsets } from '../history/records.js'
import { precedes } from '../history/timeline.js'
import { scan } from '../ports/scan.js'
import { ByteWriter, viewOf } from '../records/byte-writer.js'
import { NO_VERSION } from '../records/row-label.js'
import type { Origin } from '../runtime/origin.js'
import { Cells, DELETED } from '../state/cells.js'
import type { Space } from '../state/state.js'
import { openUndoRecord } from '../state/undo-log.js'
import { holdersIn } from './held-messages.js'
import type { Authority, TaskTail } from './task-tail.js'

/** Well within a transaction's time limit. */
const TRANSACTION_BYTES = 4 * 2 ** 20

/** How many keys get an earlier value, and how many are deleted, by table or store. */
export type Differences = Record<string, { table: boolean; restored: number; deleted: number }>

/**
 * Carries out one task's part in a rewind. Its offsets and epoch are committed last, and until then it can
 * simply be done again, by anyone who owns the task.
 */
export async function rollBack(tail: TaskTail, rewind: Rewind, authority: Authority): Promise<void> {
  const { state, entry } = tail
  const destination = rewind.destinations[tail.task]!
  const { offsets, topics, stores, voucher } = destination
  const epoch = entry.epoch + 1
  const value = new ByteWriter()
  for (const { space, earlier } of await differing(tail, destination)) {
    value.length = 0
    if (earlier) value.append(earlier.value)
    else value.varint(NO_VERSION)
    state.change(space, value, earlier?.stamp ?? Date.now(), !earlier)
    if (state.uncommittedBytes > TRANSACTION_BYTES)
      await tail.commit(authority, (batches) => tail.writeChanges(batches, epoch))
  }
  await tail.commit(authority, (batches) => tail.writeChanges(batches, epoch))
  await tail.commit(authority, (batches) =>
    tail.mark(batches, {
      ...entry,
      offsets,
      topics,
      stores,
      voucher,
      epoch,
      mark: rewind.mark,
      workedAt: rewind.mark,
    }),
  )
}

/** Adds what `rollBack` would change to `differences`. */
export async function countDifferences(
  tail: TaskTail,
  destination: Destination,
  differences: Differences,
): Promise<void> {
  for (const { space, earlier } of await differing(tail, destination)) {
    const table = space.table !== undefined
    const counts = (differences[space.table ?? space.name] ??= { table, restored: 0, deleted: 0 })
    counts[earlier ? 'restored' : 'deleted']++
  }
}

/** While one is in hand, `tail.state.key` is its key. */
interface Difference {
  readonly space: Space
  /** Unset for a key to delete. */
  readonly earlier: { readonly value: Buffer; readonly stamp: number } | undefined
}

async function differing(tail: TaskTail, { undo }: Destination): Promise<Iterable<Difference>> {
  if (undo === 'nothing') return []
  if (undo !== 'everything' && 'rereadFrom' in undo) return heldAndReread(tail, undo.rereadFrom)
  const { state } = tail
  const { cells } = state
  await tail.read(undo === 'everything' ? {} : undo.from)
  const targets = undo === 'everything' ? cells : await valuesAtMark(tail, undo)
  const listed: number[] = []
  targets.forEach((cell) => listed.push(cell))

  return (function* () {
    for (const cell of listed) {
      const space = state.spaces[targets.store(cell)]!
      if (!space.rewinds) continue
      state.key.setBytes(targets.heap.view, targets.keyStart(cell), targets.valueStart(cell))
      const current = state.find(space)
      const deleted = undo === 'everything' || (targets.flags(cell) & DELETED) !== 0
      const absent = current === 0 || (cells.flags(current) & DELETED) !== 0
      if (absent ? !deleted : deleted || !valueOf(cells, current).equals(valueOf(targets, cell))) {
        yield {
          space,
          earlier: deleted ? undefined : { value: valueOf(targets, cell), stamp: targets.stamp(cell) },
        }
      }
    }
  })()
}

/** A job with no state may still hold messages, for a call or a retry. It must not get those twice. */
async function heldAndReread(tail: TaskTail, offsets: Offsets): Promise<Iterable<Difference>> {
  const { state } = tail
  await tail.read({}, [])
  return (function* () {
    const stays = (origin: Origin): boolean => origin.offset < (offsets[placeOf(origin)] ?? Infinity)
    for (const holder of holdersIn(state)) {
      const { space, key, origins } = holder
      if (origins.every(stays)) continue
      state.key.set(key)
      const value = origins.some(stays) ? holder.keeping?.(stays) : undefined
      yield { space, earlier: value && { value, stamp: Date.now() } }
    }
  })()
}

/** The first undo entry of each key since the mark says what it held then. */
async function valuesAtMark(tail: TaskTail, mark: Pick<Mark, 'epoch' | 'mark' | 'from'>): Promise<Cells> {
  const { job, state, task: partition, tables } = tail
  const topic = job.undoTopic
  const [end = 0] = await job.engine.listOffsets([{ topic, partition }], 'end')
  const targets = new Cells()
  await scan(job.engine, { topic, partition, offset: mark.from[topic]!, end }, (record) => {
    const undo = openUndoRecord(record)
    if (precedes(undo.stamp, mark)) return
    const view = viewOf(record.bytes)
    const spaces = undo.names.map((name) => state.spaceNamed(name, tables))
    undo.each((store, keyStart, keyEnd, valueStart, valueEnd, stamp) => {
      const space = spaces[store]
      if (!space) return
      const slot = targets.slotOf(space.id, state.key.setBytes(view, keyStart, keyEnd))
      if (targets.cellAt(slot) !== 0) return
      const cell = targets.allocate(slot, space.id, state.key, valueEnd - valueStart)
      if (valueStart >= 0) targets.write(cell, view, valueStart, valueEnd, stamp, 0)
    })
  })
  return targets
}

function valueOf(cells: Cells, cell: number): Buffer {
  return cells.heap.bytes.subarray(cells.valueStart(cell), cells.valueEnd(cell))
}
