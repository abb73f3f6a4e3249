import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import type { RootDatabase } from 'lmdb'
import { Fatal, messageOf, Outage } from '../base/errors.js'
import { log } from '../base/log.js'
import { NO_BYTES } from '../records/byte-reader.js'
import { ByteWriter, viewOf } from '../records/byte-writer.js'
import { DELETED, UNSAVED, type Cells } from './cells.js'
import { verify } from './checksum.js'
import { removeWithCompanions } from './files.js'
import { GuardedFile, isDamage, isSystemError } from './guarded-file.js'
import { survivesReading } from './probe.js'

const FORMAT = 2
/** The same entries, with no checksum beside the file. */
const UNSUMMED_FORMAT = 1
/** No store's name starts with a zero byte. */
export const CHECKPOINT_KEY = Buffer.from('\0checkpoint')
/** Every value on disk starts with the time at which it was written, as a double. */
export const STAMP_BYTES = 8

/** How far each changelog had been applied when the copy was saved. */
export interface Checkpoint {
  readonly currentAt: number
  /** By name. `identity` tells a topic from others of that name, on this cluster or another. */
  readonly changelogs: Readonly<Record<string, { readonly identity: string; readonly offset: number }>>
}

/** What was read from the disk cannot be trusted. No message is to blame: the task starts again, without it. */
export class DiskDamaged extends Fatal {
  constructor(file: string) {
    super(`${file} was changed or removed while in use, so it is rebuilt from the changelog.`)
  }
}

export class CannotSave extends Outage {
  constructor(file: string, cause: unknown) {
    super(
      `Cannot save local state in ${dirname(file)} (${messageOf(cause)}). Nothing is lost, but state that ` +
        'outgrows its `memory` waits until it can be saved. Make room there, or set WEIR_DATA to another folder.',
    )
  }
}

/** A task's committed state in an lmdb file. It is only a copy: the changelog can always rebuild it. */
export class Disk {
  checkpoint: Checkpoint | undefined
  /** Absent while nothing is saved. */
  private file: GuardedFile | undefined
  private checkedInThisTurn = false
  /** Whether each store has any entry, by its prefix, as far as that has been asked since the last save. */
  private readonly used = new Map<Buffer, boolean>()
  private lastRead = { bytes: NO_BYTES, view: viewOf(NO_BYTES) }
  private readonly key = new ByteWriter(2048)
  private readonly value = new ByteWriter()

  constructor(readonly path: string) {
    try {
      if (existsSync(path)) this.load()
    } catch (error) {
      log.warn(`cannot use ${path} (${messageOf(error)}): rebuilding it from the changelog`)
    }
    if (!this.checkpoint) void this.discard()
  }

  /** Whether something else has changed or removed the file. Then only `discard` and `close` work. */
  get damaged(): boolean {
    return this.file?.intact === false
  }

  /** Throws unless all that was read so far can be trusted. */
  check(): void {
    if (!this.file?.intact) throw new DiskDamaged(this.path)
  }

  /** The result is valid until the next call. */
  get(
    prefix: Buffer,
    key: ByteWriter,
  ): { view: DataView; start: number; end: number; stamp: number } | undefined {
    try {
      const db = this.readable()
      if (!this.used.has(prefix))
        this.used.set(prefix, [...db.getKeys({ ...rangeOf(prefix), limit: 1 })].length > 0)
      const saved = this.used.get(prefix) && db.getBinaryFast(this.keyOf(prefix, key.view, 0, key.length))
      if (!saved) return undefined
      // lmdb gives one buffer again and again, with another length.
      if (saved !== this.lastRead.bytes)
        this.lastRead = { bytes: saved, view: new DataView(saved.buffer, saved.byteOffset) }
      const { view } = this.lastRead
      return { view, start: STAMP_BYTES, end: saved.length, stamp: view.getFloat64(0, true) }
    } catch (error) {
      this.failedToRead(error)
    }
  }

  /** Visits the entries of one store. */
  scan(prefix: Buffer, visit: (key: string, stamp: number) => void): void {
    try {
      for (const { key, value } of this.readable().getRange(rangeOf(prefix))) {
        visit(key.toString('utf8', prefix.length), value.readDoubleLE(0))
      }
    } catch (error) {
      this.failedToRead(error)
    }
  }

  /** Writes the unsaved cells and their checkpoint, all or none. `prefixes` has one for each store. */
  save(cells: Cells, prefixes: readonly Buffer[], checkpoint: Checkpoint): void {
    const unsaved = prefixes.map((): number[] => [])
    let bytes = 0
    cells.forEach((cell) => {
      if (!(cells.flags(cell) & UNSAVED)) return
      unsaved[cells.store(cell)]!.push(cell)
      bytes += cells.valueEnd(cell) - cell
    })
    this.used.clear()
    this.write(bytes, (db) => {
      unsaved.forEach((list, store) => {
        for (const cell of nearlyByKey(cells, list)) this.saveCell(db, cells, prefixes[store]!, cell)
      })
      db.putSync(CHECKPOINT_KEY, Buffer.from(JSON.stringify({ format: FORMAT, ...checkpoint })))
    })
    for (const list of unsaved) for (const cell of list) cells.setFlags(cell, cells.flags(cell) & ~UNSAVED)
    this.checkpoint = checkpoint
  }

  /** It is empty at once. The promise is for closing the former file. */
  discard(): Promise<void> {
    this.checkpoint = undefined
    this.used.clear()
    try {
      removeWithCompanions(this.path)
    } catch {
      // The next save tries again, and reports it.
    }
    return this.close()
  }

  async close(): Promise<void> {
    const { file } = this
    this.file = undefined
    await file?.close()
  }

  private load(): void {
    const { path } = this
    const verdict = verify(path)
    if (verdict === 'changed') throw new Error('it is damaged, or a save was cut short')
    if (verdict === 'no checksum' && !survivesReading(path)) throw new Error('it is damaged')
    const file = (this.file = new GuardedFile(path))
    const saved = file.db.getBinary(CHECKPOINT_KEY)?.toString() ?? '{}'
    const { format, ...checkpoint } = JSON.parse(saved) as Checkpoint & { format?: number }
    if (format !== FORMAT && format !== UNSUMMED_FORMAT) return
    if (verdict === 'no checksum') {
      if (format === FORMAT) throw new Error('its checksum is missing')
      file.sum()
    }
    this.checkpoint = checkpoint
  }

  /** Looking at the file costs more than a read, so it is done once for a run of them. */
  private readable(): RootDatabase<Buffer, Buffer> {
    if (!this.checkedInThisTurn || !this.file) {
      this.check()
      this.checkedInThisTurn = true
      queueMicrotask(() => (this.checkedInThisTurn = false))
    }
    return this.file!.db
  }

  private failedToRead(error: unknown): never {
    if (isDamage(error)) this.file?.distrust()
    this.check()
    throw error
  }

  private write(bytes: number, change: (db: RootDatabase<Buffer, Buffer>) => void): void {
    try {
      if (!this.file) removeWithCompanions(this.path)
      const file = (this.file ??= new GuardedFile(this.path))
      if (!file.write(bytes, () => change(file.db))) throw new DiskDamaged(this.path)
    } catch (error) {
      throw isSystemError(error) ? new CannotSave(this.path, error) : error
    }
  }

  private saveCell(db: RootDatabase<Buffer, Buffer>, cells: Cells, prefix: Buffer, cell: number): void {
    const { view } = cells.heap
    const key = this.keyOf(prefix, view, cells.keyStart(cell), cells.valueStart(cell))
    if (cells.flags(cell) & DELETED) return void db.removeSync(key)
    this.value.view.setFloat64(0, cells.stamp(cell), true)
    this.value.length = STAMP_BYTES
    this.value.copy(view, cells.valueStart(cell), cells.valueEnd(cell))
    db.putSync(key, this.value.written())
  }

  private keyOf(prefix: Buffer, source: DataView, start: number, end: number): Buffer {
    this.key.length = 0
    this.key.append(prefix)
    this.key.copy(source, start, end)
    return this.key.written()
  }
}

function rangeOf(prefix: Buffer): { start: Buffer; end: Buffer } {
  return { start: prefix, end: Buffer.concat([prefix, Buffer.of(0xff)]) }
}

/** lmdb takes sorted keys several times faster. Sorting by the first four bytes that differ is close enough. */
function nearlyByKey(cells: Cells, list: readonly number[]): Uint32Array {
  const { bytes } = cells.heap
  const first = cells.keyStart(list[0] ?? 0)
  let shared = Infinity
  for (const cell of list) {
    const start = cells.keyStart(cell)
    const most = Math.min(shared, cells.valueStart(cell) - start)
    for (shared = 0; shared < most && bytes[start + shared] === bytes[first + shared];) shared++
  }
  // Pairs of cell and rank, sorted natively as little-endian 64-bit numbers.
  const pairs = new Uint32Array(list.length * 2)
  list.forEach((cell, at) => {
    const start = cells.keyStart(cell) + shared
    const end = cells.valueStart(cell)
    let rank = 0
    for (let byte = start; byte < start + 4; byte++) rank = (rank << 8) | (byte < end ? bytes[byte]! : 0)
    pairs[at * 2] = cell
    pairs[at * 2 + 1] = rank
  })
  new BigUint64Array(pairs.buffer).sort()
  return new Uint32Array(list.length).map((_, at) => pairs[at * 2]!)
}
