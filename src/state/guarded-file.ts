import * as fs from 'node:fs'
import { dirname } from 'node:path'
import { open, type RootDatabase } from 'lmdb'
import { voidChecksum, writeChecksum } from './checksum.js'
import { lockFile, requireRoom, tryRoomToOpen } from './files.js'

const LOCK_BYTES = 16 * 1024
/** Address space, not disk. lmdb keeps each map that it outgrows, and faults every page in again. */
const FIRST_MAP_BYTES = 2 ** 30
/** Saves that come this close together would void each checksum before it is done. */
const RAPID_MS = 1000

export const STATE_FILE_OPTIONS = { noSubdir: true, encoding: 'binary', keyEncoding: 'binary' } as const

/**
 * An open lmdb file that can tell whether anything else has changed it. lmdb trusts every byte that it maps,
 * so ask `intact` before reading.
 */
export class GuardedFile {
  readonly db: RootDatabase<Buffer, Buffer>
  private readonly descriptor: number
  /** What the file was like when this last changed it. Undefined once something else has. */
  private known: fs.Stats | undefined
  private summing: Promise<unknown> = Promise.resolve()
  private sumLater: NodeJS.Timeout | undefined
  private writtenAt = -Infinity

  constructor(private readonly path: string) {
    fs.mkdirSync(dirname(path), { recursive: true })
    tryRoomToOpen(dirname(path))
    const lock = lockFile(path)
    fs.rmSync(lock, { force: true, recursive: true })
    this.descriptor = fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT)
    try {
      // lmdb would leave holes in it, and touching one on a full disk is a crash.
      fs.writeFileSync(lock, Buffer.alloc(LOCK_BYTES))
      // The checksum finds what a power cut has torn, so the thread need not wait for a flush.
      this.db = open({ path, ...STATE_FILE_OPTIONS, noSync: true, mapSize: FIRST_MAP_BYTES })
      this.stamp()
    } catch (error) {
      fs.closeSync(this.descriptor)
      throw error
    } finally {
      // It stays mapped, and now nothing can damage it. Another process that opens the file takes it over.
      if (process.platform !== 'win32') fs.rmSync(lock, { force: true })
    }
  }

  get intact(): boolean {
    const { known } = this
    try {
      const now = fs.statSync(this.path)
      if (now.ino === known?.ino && now.size === known.size && now.mtimeMs === known.mtimeMs) return true
    } catch {
      // It is gone.
    }
    this.distrust()
    return false
  }

  distrust(): void {
    this.known = undefined
  }

  /** One transaction, of at least `bytes`. Returns false if the file is no longer intact. */
  write(bytes: number, change: () => void): boolean {
    if (!this.intact) return false
    requireRoom(dirname(this.path), bytes)
    voidChecksum(this.path)
    const { size } = this.known!
    const rapid = performance.now() - this.writtenAt < RAPID_MS
    try {
      this.db.transactionSync(() => {
        change()
        // lmdb writes nothing before the commit, unless the transaction outgrows its memory and so the file.
        if (fs.fstatSync(this.descriptor).size <= size && !this.intact) throw new Error('changed meanwhile')
      })
    } catch (error) {
      if (isDamage(error)) this.distrust()
      if (!this.known) return false
      // Gives back the room that the failed commit took.
      if (fs.fstatSync(this.descriptor).size > size) fs.ftruncateSync(this.descriptor, size)
      throw error
    } finally {
      if (this.known) {
        this.stamp()
        this.writtenAt = performance.now()
        clearTimeout(this.sumLater)
        if (rapid) this.sumLater = setTimeout(() => this.sum(), RAPID_MS).unref()
        else this.sum()
      }
    }
    return true
  }

  /** In the background. */
  sum(): void {
    const { known } = this
    clearTimeout(this.sumLater)
    this.sumLater = undefined
    const written = writeChecksum(this.path, () => this.known === known && this.intact)
    this.summing = Promise.all([this.summing, written]).then(() => {})
  }

  async close(): Promise<void> {
    if (this.sumLater) this.sum()
    await this.summing
    this.distrust()
    await this.db.close()
    fs.closeSync(this.descriptor)
  }

  /** Gives the file a time in the past, which any write changes, however coarse the system's clock. */
  private stamp(): void {
    const time = Date.now() / 1000 - 2 - Math.random()
    fs.futimesSync(this.descriptor, time, time)
    this.known = fs.fstatSync(this.descriptor)
  }
}

/** lmdb's own errors have negative codes. */
export function isDamage(error: unknown): boolean {
  return Number((error as { code?: unknown }).code) < 0
}

export function isSystemError(error: unknown): boolean {
  const { code } = error as { code?: unknown }
  return typeof code === 'number' ? code > 0 : typeof code === 'string' && /^E[A-Z]+$/.test(code)
}
