import { randomUUID } from 'node:crypto'
import { open, type Key, type RootDatabase } from 'lmdb'
import { messageOf, WeirError } from '../../base/errors.js'

const FORMAT = 1
/** Address space, not disk. Reserved once, because growing the map moves it under other threads. */
const MAP_BYTES = 2 ** 36
/**
 * lmdb would otherwise take its lock and then wait for this thread to end the batch. If the thread opened the
 * folder again meanwhile, which takes that lock, each would wait for the other.
 */
const WHOLE_WRITES = { eventTurnBatching: false, batchStartThreshold: Infinity }

export interface Entry<K extends Key = Key> {
  readonly key: K
  readonly value: Buffer
}

/** A write in the making. Both maps are by the key's JSON. */
interface Draft {
  readonly read: Map<string, { key: Key; version: number | undefined }>
  readonly written: Map<string, { key: Key; value: Buffer | undefined }>
}

/**
 * The lmdb database in a folder, which any number of threads and processes may have open.
 *
 * No JavaScript runs under lmdb's write lock, because a thread that is ended there hangs with the lock held.
 * So a write is drafted on a snapshot, and lmdb applies it only if what it read is still the same.
 */
export class Store {
  readonly clusterId: string
  private readonly db: RootDatabase<Buffer>
  private draft: Draft | undefined
  private writing: Promise<unknown> = Promise.resolve()

  constructor(dir: string) {
    try {
      const sharing = { overlappingSync: false, mapSize: MAP_BYTES, maxReaders: 1024 }
      this.db = open({
        path: dir,
        noSubdir: false,
        encoding: 'binary',
        useVersions: true,
        ...sharing,
        ...WHOLE_WRITES,
      })
    } catch (error) {
      throw new WeirError(
        `The embedded engine cannot open ${dir}: ${messageOf(error)}. Set WEIR_DATA to a folder that you can write to.`,
      )
    }
    if (!this.get('store')) {
      this.db.putSync('store', toBytes({ format: FORMAT, clusterId: randomUUID() }), {
        noOverwrite: true,
        version: 0,
      })
    }
    const { format, clusterId } = this.read(() => this.get<{ format: number; clusterId: string }>('store')!)
    if (format !== FORMAT) {
      void this.close()
      throw new WeirError(
        `The data in ${dir} has format ${format}, and this version of Weir reads only format ${FORMAT}. ` +
          'Use the version that wrote it, or set WEIR_DATA to another folder.',
      )
    }
    this.clusterId = clusterId
  }

  /** Runs `look` on one snapshot, which holds all that anyone has committed so far. */
  read<T>(look: () => T): T {
    this.db.resetReadTxn()
    return look()
  }

  /** One transaction, on disk when this resolves. `change` runs again if another writer got in first. */
  write<T>(change: () => T): Promise<T> {
    const written = this.writing.then(async () => {
      for (;;) {
        const draft = (this.draft = { read: new Map(), written: new Map() })
        let result: T
        try {
          result = this.read(change)
        } finally {
          this.draft = undefined
        }
        if (await this.apply(draft)) return result
      }
    })
    this.writing = written.catch(() => {})
    return written
  }

  get<T>(key: Key): T | undefined {
    const name = JSON.stringify(key)
    let bytes = this.draft?.written.get(name)?.value
    if (!bytes) {
      const entry = this.db.getEntry(key)
      this.draft?.read.set(name, { key, version: entry?.version })
      bytes = entry?.value
    }
    return bytes && (JSON.parse(bytes.toString()) as T)
  }

  /** Copies of the entries in a range. A write does not notice if another changes them. */
  range<K extends Key>(start: Key, end: Key): Iterable<Entry<K>> {
    return this.db.getRange({ start, end }) as Iterable<Entry<K>>
  }

  /** Only inside `write`. */
  put(key: Key, value: unknown): void {
    this.putBytes(key, toBytes(value))
  }

  /** Only inside `write`. Undefined removes the entry. */
  putBytes(key: Key, value: Buffer | undefined): void {
    this.draft!.written.set(JSON.stringify(key), { key, value })
  }

  async close(): Promise<void> {
    await this.writing
    await this.db.close()
  }

  private async apply({ read, written }: Draft): Promise<boolean> {
    if (written.size === 0) return true
    const { db } = this
    const conditions = read.values()
    const outcomes: Promise<boolean>[] = []
    const nest = (): void => {
      const condition = conditions.next().value
      if (!condition) {
        // A version need only differ from the earlier ones, and a random one takes no read.
        for (const { key, value } of written.values())
          void (value ? db.put(key, value, Math.random()) : db.remove(key))
      } else if (condition.version === undefined) outcomes.push(db.ifNoExists(condition.key, nest))
      else outcomes.push(db.ifVersion(condition.key, condition.version, nest))
    }
    await Promise.all([db.batch(nest), ...outcomes])
    return (await Promise.all(outcomes)).every(Boolean)
  }
}

function toBytes(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value))
}

/** The ports are asynchronous and reading lmdb is not. This turns a throw into a rejection. */
export function promised<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()))
}
