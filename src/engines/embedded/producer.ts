import { randomUUID } from 'node:crypto'
import { WeirError } from '../../base/errors.js'
import { Fenced, type Producer, type Transaction, type Write } from '../../ports/engine.js'
import { isCurrent } from './member.js'
import type { Partitions } from './partitions.js'
import type { Store } from './store.js'

/** Fences the earlier producers with this id. */
export function nextEpoch(store: Store, id: string): Promise<number> {
  return store.write(() => {
    const epoch = (store.get<number>(['producer', id]) ?? 0) + 1
    store.put(['producer', id], epoch)
    return epoch
  })
}

/** Keeps what is sent in memory until the commit, so the log holds no open or aborted transaction. */
export class EmbeddedProducer implements Producer {
  private sent: Write[] = []
  private spent = false

  constructor(
    private readonly store: Store,
    private readonly partitions: Partitions,
    private readonly id: string,
    private readonly epoch: number,
    private readonly committed: (writes: readonly Write[]) => void,
  ) {}

  send(writes: readonly Write[]): Promise<void> {
    return this.attempt(() => {
      this.store.read(() => writes.forEach((write) => this.partitions.topicOf(write)))
      // The caller is free to use its buffers again.
      for (const write of writes)
        this.sent.push({ ...write, batches: write.batches.map((batch) => Buffer.from(batch)) })
    })
  }

  commit({ writes, consumed }: Transaction): Promise<number[]> {
    const { store } = this
    return this.attempt(async () => {
      const all = [...this.sent.splice(0), ...writes]
      const ends = await store.write(() => {
        if (store.get(['producer', this.id]) !== this.epoch) {
          throw new Fenced(`A newer producer has taken the transactional id ${this.id}.`)
        }
        if (consumed) this.commitOffsets(consumed)
        store.put('last-commit', randomUUID())
        return all.map((write) => this.partitions.append(write))
      })
      this.committed(all)
      return ends.slice(all.length - writes.length)
    })
  }

  close(): Promise<void> {
    this.spent = true
    this.sent = []
    return Promise.resolve()
  }

  private commitOffsets({ member, offsets }: NonNullable<Transaction['consumed']>): void {
    if (!isCurrent(this.store, member)) {
      throw new Fenced(
        `Generation ${member.generation} of ${member.group} is over, so its work cannot commit.`,
      )
    }
    for (const { topic, partition, offset, note = '' } of offsets) {
      this.store.put(['note', member.group, topic, partition], note)
      this.store.put(['offset', member.group, topic, partition], offset)
    }
  }

  private async attempt<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.spent) throw new WeirError(`The producer ${this.id} has failed or is closed. Open another.`)
    try {
      return await work()
    } catch (error) {
      this.spent = true
      throw error
    }
  }
}
