import { randomUUID } from 'node:crypto'
import { open, type Database, type Key, type RootDatabase } from 'lmdb'
import { messageOf, WeirError } from '../../base/errors.js'

const FORMAT = 1
/** Address space, not disk. Reserved once, because growing the map moves it under other threads. */
const MAP_BYTES = 2 ** 36

/** A batch is found by its last offset, and remembers when it was written. */
export type BatchKey = [topic: string, partition: number, lastOffset: number, writtenAt: number]

/** The lmdb database in a folder, which any number of threads and processes may have open. */
export class Store {
  readonly clusterId: string
  readonly batches: Database<Buffer, BatchKey>
  private readonly facts: Database<unknown>
  private readonly root: RootDatabase

  constructor(dir: string) {
    try {
      this.root = open({
        path: dir,
        noSubdir: false,
        overlappingSync: false,
        mapSize: MAP_BYTES,
        maxReaders: 1024,
      })
      this.facts = this.root.openDB({ name: 'facts', encoding: 'json' })
      this.batches = this.root.openDB({ name: 'batches', encoding: 'binary' })
    } catch (error) {
      throw new WeirError(
        `The embedded engine cannot open ${dir}: ${messageOf(error)}. Set WEIR_DATA to a folder that you can write to.`,
      )
    }
    const { format, clusterId } = this.write(() => {
      if (!this.get('store')) this.put('store', { format: FORMAT, clusterId: randomUUID() })
      return this.get<{ format: number; clusterId: string }>('store')!
    })
    if (format !== FORMAT) {
      void this.close()
      throw new WeirError(
        `The data in ${dir} has format ${format}, and this version of Weir reads only format ${FORMAT}. ` +
          'Use the version that wrote it, or set WEIR_DATA to another folder.',
      )
    }
    this.clusterId = clusterId
  }

  get<T>(key: Key): T | undefined {
    return this.facts.get(key) as T | undefined
  }

  /** Only inside `write`. */
  put(key: Key, value: unknown): void {
    this.facts.putSync(key, value)
  }

  /** Runs `look` on one snapshot, which holds all that anyone has committed so far. */
  read<T>(look: () => T): T {
    this.root.resetReadTxn()
    return look()
  }

  /** One transaction, on disk when this returns. A throw undoes it. */
  write<T>(change: () => T): T {
    return this.root.transactionSync(change)
  }

  close(): Promise<void> {
    return this.root.close()
  }
}

/** The ports are asynchronous and lmdb is not. This turns a throw into a rejection. */
export function promised<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()))
}
