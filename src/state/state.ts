import { WeirError } from '../base/errors.js'
import { log, warnRarely } from '../base/log.js'
import { SERIAL_PART } from '../operators/step.js'
import type { ByteWriter } from '../records/byte-writer.js'
import { Cells, DELETED, DIRTY, LOGGED, MARKED, ON_DISK, UNSAVED } from './cells.js'
import { CannotSave, type Checkpoint, type Disk } from './disk.js'
import { EncodedKey } from './encoded-key.js'
import { Journal } from './journal.js'
import { UndoLog, type Stamp } from './undo-log.js'

const MAX_STORES = 256
const LEAST_SWEPT_BYTES = 2 ** 20
const TABLE_SIGN = '#'
/** A save holds up the thread, and only shortens a restart. So a busy task waits until it would spare enough. */
const SAVE = { leastMs: 30_000, mostMs: 300_000, records: 100_000, quietMs: 2000 }
export const LEDGER_STORE = '@task'

/** One named set of keys in a task's state: a table's rows, or an operator's own. */
export interface Space {
  readonly id: number
  readonly name: string
  /** Comes before each key on disk, and in the job's state topic. */
  readonly prefix: Buffer
  /** A table is its own changelog. Other spaces share the job's state topic. */
  readonly table: string | undefined
  /** Whether a rewind takes it back. */
  readonly rewinds: boolean
}

const prefixOf = (name: string): Buffer => Buffer.from(`${name}:`)
export const tablePrefix = (table: string): Buffer => prefixOf(TABLE_SIGN + table)

/** All of one task's state: recent cells in memory, over a copy on disk of what has been committed. */
export class State {
  readonly cells = new Cells()
  readonly key = new EncodedKey()
  readonly journal = new Journal(this.cells)
  readonly spaces: Space[] = []
  /** Cells for the next commit. Since they were listed, some may have moved or been undone. */
  dirty: number[] = []
  dirtyBytes = 0
  /** The rewind epoch that rows are written with. */
  epoch = 0
  /** For each changelog, the offset that follows the last committed record in this state. */
  changelogs: Record<string, Checkpoint['changelogs'][string]>
  /** When this state last had all that its changelogs held. */
  currentAt: number
  /** Whether there are committed changes that the disk lacks. */
  unsaved = false

  private savedAt = Date.now()
  /** So that a thread's tasks do not all save at once. */
  private readonly patience = 1 + Math.random() / 5
  /** Whether memory holds every key, so that a miss need not ask the disk. */
  private complete: boolean
  // An operator reads a key and then writes it, so the last look-up is kept.
  private lastSpace = -1
  private lastSerial = -1
  private lastSlot = 0
  /** For each space, the serial of the last key that the disk was found to lack. */
  private readonly lacking: number[] = []

  constructor(readonly disk?: Disk) {
    this.changelogs = { ...disk?.checkpoint?.changelogs }
    this.currentAt = disk?.checkpoint?.currentAt ?? 0
    this.complete = !disk?.checkpoint
  }

  space(name: string, table?: string): Space {
    const known = this.spaces.find((space) => space.name === name)
    if (known) return known
    if (this.spaces.length === MAX_STORES) {
      throw new WeirError(`A job can have at most ${MAX_STORES} stores of state. Split it into several jobs.`)
    }
    const rewinds = name !== LEDGER_STORE && !name.endsWith(`/${SERIAL_PART}`)
    const space = { id: this.spaces.length, name, prefix: prefixOf(name), table, rewinds }
    this.spaces.push(space)
    return space
  }

  tableSpace(table: string): Space {
    return this.space(TABLE_SIGN + table, table)
  }

  /** Undefined for a table that is not among `tables`. */
  spaceNamed(name: string, tables: readonly string[]): Space | undefined {
    if (!name.startsWith(TABLE_SIGN)) return this.space(name)
    return tables.includes(name.slice(1)) ? this.tableSpace(name.slice(1)) : undefined
  }

  get uncommittedBytes(): number {
    return this.dirtyBytes + (this.journal.undoLog?.length ?? 0)
  }

  /** From now on, the first change to each key after a mark is noted for undoing. */
  keepUndo(): this {
    this.journal.undoLog ??= new UndoLog()
    this.forgetMark()
    return this
  }

  /** Makes the next change to every key the first after a mark. */
  forgetMark(): void {
    const { cells } = this
    cells.forEach((cell) => cells.setFlags(cell, cells.flags(cell) & ~MARKED))
  }

  /** The values of the records that hold the undo entries so far. Those can no longer be taken back. */
  takeUndo(stamp: Stamp): Buffer[] {
    const values = this.journal.undoLog?.take(
      stamp,
      this.spaces.map(({ name }) => name),
    )
    this.journal.clear()
    return values ?? []
  }

  /** The cell that holds `this.key`, which may be flagged DELETED, or 0. */
  find(space: Space): number {
    if (space.id === this.lastSpace && this.key.serial === this.lastSerial)
      return this.cells.cellAt(this.lastSlot)
    const slot = this.cells.slotOf(space.id, this.key)
    const cell = this.cells.cellAt(slot)
    const saved = cell === 0 && !this.complete ? this.onDisk(space) : undefined
    if (saved) {
      const loaded = this.allocate(space, saved.end - saved.start)
      this.cells.write(loaded, saved.view, saved.start, saved.end, saved.stamp, LOGGED | ON_DISK)
      return loaded
    }
    this.lastSpace = space.id
    this.lastSerial = this.key.serial
    this.lastSlot = slot
    return cell
  }

  /** Sets the value of `this.key`, as part of the next commit unless the journal undoes it. */
  change(space: Space, value: ByteWriter, stamp: number, deleted: boolean): void {
    const { cells } = this
    let cell = this.find(space)
    if (cell === 0) cell = this.allocate(space, value.length)
    this.journal.remember(cell)
    const flags = cells.flags(cell)
    if (!(flags & MARKED) && space.rewinds) this.journal.undoLog?.add(cells, cell)
    const outgrown = value.length > cells.room(cell)
    if (outgrown) cell = this.allocate(space, value.length)
    if (!(flags & DIRTY)) {
      this.dirty.push(cell)
      this.dirtyBytes += value.length + this.key.encoded.length
    }
    cells.write(
      cell,
      value.view,
      0,
      value.length,
      stamp,
      (flags & (LOGGED | ON_DISK)) | DIRTY | UNSAVED | MARKED | (deleted ? DELETED : 0),
    )
  }

  /** Sets the value of `this.key` to what its changelog says. */
  apply(space: Space, source: DataView, start: number, end: number, stamp: number, deleted: boolean): void {
    const { cells } = this
    const slot = cells.slotOf(space.id, this.key)
    let cell = cells.cellAt(slot)
    if (cell === 0 && deleted && this.complete) return
    const onDisk = cell !== 0 ? cells.flags(cell) & ON_DISK : this.complete ? 0 : ON_DISK
    if (cell === 0 || end - start > cells.room(cell))
      cell = cells.allocate(slot, space.id, this.key, end - start)
    cells.write(cell, source, start, end, stamp, onDisk | UNSAVED | (deleted ? DELETED : LOGGED))
    if (deleted && !onDisk) cells.discard(cell)
    this.lastSpace = -1
    this.unsaved = true
  }

  /** Visits every key of a space, in no order. `visit` must not use the state. */
  scan(space: Space, visit: (key: string, stamp: number) => void): void {
    const { cells } = this
    cells.forEach((cell) => {
      if (cells.store(cell) !== space.id || cells.flags(cell) & DELETED) return
      visit(
        cells.heap.bytes.toString('utf8', cells.keyStart(cell), cells.valueStart(cell)),
        cells.stamp(cell),
      )
    })
    if (this.complete) return
    this.disk?.scan(space.prefix, (key, stamp) => {
      if (cells.cellAt(cells.slotOf(space.id, this.key.set(key))) === 0) visit(key, stamp)
    })
  }

  isEmpty(space: Space): boolean {
    let empty = true
    this.scan(space, () => (empty = false))
    return empty
  }

  /** Whether it needs a disk that is damaged. */
  get lost(): boolean {
    return !this.complete && this.disk!.damaged
  }

  /** Call it before a commit: throws if the work may rest on what a damaged disk gave. */
  check(): void {
    if (!this.complete) this.disk!.check()
  }

  saveIsDue(now: number): boolean {
    const age = (now - this.savedAt) / this.patience
    if (!this.unsaved || age < SAVE.leastMs) return false
    if (age > SAVE.mostMs || now - this.currentAt > SAVE.quietMs) return true
    const saved = this.disk?.checkpoint?.changelogs
    let records = 0
    for (const [topic, { offset }] of Object.entries(this.changelogs))
      records += offset - (saved?.[topic]?.offset ?? 0)
    return records > SAVE.records * this.patience
  }

  /**
   * Only while everything in memory is committed. Frees the memory too if it is over `budget`, and only then
   * throws on a full disk.
   */
  save(budget: number): void {
    this.savedAt = Date.now()
    if (!this.disk) return
    const prefixes = this.spaces.map((space) => space.prefix)
    const { cells, disk } = this
    if (this.complete && disk.damaged) {
      log.warn(`${disk.path} was changed or removed while in use, so it is written again from memory.`)
      void disk.discard()
      cells.forEach((cell) => {
        if (!(cells.flags(cell) & DELETED)) cells.setFlags(cell, cells.flags(cell) | UNSAVED)
      })
    }
    try {
      disk.save(cells, prefixes, { currentAt: this.currentAt, changelogs: { ...this.changelogs } })
    } catch (error) {
      if (!(error instanceof CannotSave) || cells.bytesUsed > budget) throw error
      return warnRarely(error.message)
    }
    this.unsaved = false
    if (cells.bytesUsed <= budget) {
      return cells.forEach((cell) => {
        const flags = cells.flags(cell)
        if (!(flags & DELETED)) cells.setFlags(cell, flags | ON_DISK)
        else if (flags & ON_DISK) cells.discard(cell)
      })
    }
    cells.clear(budget)
    this.lacking.length = 0
    this.complete = false
    this.lastSpace = -1
  }

  /** Frees what deleted keys took, as queues and timers never use a key twice. Only with no change uncommitted. */
  sweep(least = LEAST_SWEPT_BYTES): void {
    if (this.cells.sweep(least)) this.lastSpace = -1
  }

  private onDisk({ id, prefix }: Space): ReturnType<Disk['get']> {
    const { key, lacking } = this
    if (lacking[id] === key.serial) return undefined
    const saved = this.disk?.get(prefix, key.encoded)
    lacking[id] = saved ? -1 : key.serial
    return saved
  }

  private allocate(space: Space, length: number): number {
    const known = space.id === this.lastSpace && this.key.serial === this.lastSerial
    const slot = known ? this.lastSlot : this.cells.slotOf(space.id, this.key)
    this.lastSpace = -1
    return this.cells.allocate(slot, space.id, this.key, length)
  }
}
