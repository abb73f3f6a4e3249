import { mkdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { open, type RootDatabase } from 'lmdb'
import { messageOf } from '../base/errors.js'
import { log } from '../base/log.js'
import { ByteWriter, viewOf } from '../records/byte-writer.js'
import { DELETED, UNSAVED, type Cells } from './cells.js'

const FORMAT = 1
/** No store's name starts with a zero byte. */
const CHECKPOINT_KEY = Buffer.from('\0checkpoint')
/** Every value on disk starts with the time at which it was written, as a double. */
const STAMP_BYTES = 8

/** How far each changelog had been applied when the copy was saved. */
export interface Checkpoint {
  readonly currentAt: number
  /** By name. `identity` tells a topic from others of that name, on this cluster or another. */
  readonly changelogs: Readonly<Record<string, { readonly identity: string; readonly offset: number }>>
}

/** A task's committed state in an lmdb file. It is only a copy: the changelog can always rebuild it. */
export class Disk {
  checkpoint: Checkpoint | undefined
  private db: RootDatabase<Buffer, Buffer> | undefined
  private readonly key = new ByteWriter(2048)
  private readonly value = new ByteWriter()

  constructor(private readonly file: string) {
    try {
      const saved = this.opened().getBinary(CHECKPOINT_KEY)
      const { format, ...checkpoint } = JSON.parse(saved?.toString() ?? '{}') as Checkpoint & {
        format?: number
      }
      if (format === FORMAT) this.checkpoint = checkpoint
    } catch (error) {
      log.warn(`cannot read ${file} (${messageOf(error)}): rebuilding it from the changelog`)
    }
  }

  /** The result is valid until the next call. */
  get(
    prefix: Buffer,
    key: ByteWriter,
  ): { view: DataView; start: number; end: number; stamp: number } | undefined {
    const saved = this.opened().getBinaryFast(this.keyOf(prefix, key.view, 0, key.length))
    if (!saved) return undefined
    const view = viewOf(saved)
    return { view, start: STAMP_BYTES, end: saved.length, stamp: view.getFloat64(0, true) }
  }

  /** Visits the entries of one store. */
  scan(prefix: Buffer, visit: (key: string, stamp: number) => void): void {
    const end = Buffer.concat([prefix, Buffer.of(0xff)])
    for (const { key, value } of this.opened().getRange({ start: prefix, end })) {
      visit(key.toString('utf8', prefix.length), value.readDoubleLE(0))
    }
  }

  /** Writes the unsaved cells and their checkpoint, all or none. `prefixes` has one for each store. */
  save(cells: Cells, prefixes: readonly Buffer[], checkpoint: Checkpoint): void {
    const unsaved = prefixes.map((): number[] => [])
    cells.forEach((cell) => {
      if (cells.flags(cell) & UNSAVED) unsaved[cells.store(cell)]!.push(cell)
    })
    const db = this.opened()
    db.transactionSync(() => {
      unsaved.forEach((list, store) => {
        for (const cell of nearlyByKey(cells, list)) this.saveCell(db, cells, prefixes[store]!, cell)
      })
      db.putSync(CHECKPOINT_KEY, Buffer.from(JSON.stringify({ format: FORMAT, ...checkpoint })))
    })
    for (const list of unsaved) for (const cell of list) cells.setFlags(cell, cells.flags(cell) & ~UNSAVED)
    this.checkpoint = checkpoint
  }

  async discard(): Promise<void> {
    await this.close()
    this.checkpoint = undefined
    for (const path of [this.file, `${this.file}-lock`]) rmSync(path, { force: true })
  }

  async close(): Promise<void> {
    await this.db?.close()
    this.db = undefined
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

  private opened(): RootDatabase<Buffer, Buffer> {
    if (!this.db) {
      mkdirSync(dirname(this.file), { recursive: true })
      this.db = open({ path: this.file, noSubdir: true, encoding: 'binary', keyEncoding: 'binary' })
    }
    return this.db
  }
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
