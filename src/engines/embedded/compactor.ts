import { setImmediate as nextTurn } from 'node:timers/promises'
import { messageOf } from '../../base/errors.js'
import { log } from '../../base/log.js'
import type { TopicPartition } from '../../ports/engine.js'
import { BATCH, openBatch } from '../../records/batch.js'
import { RecordCursor } from '../../records/record-cursor.js'
import type { Partitions, StoredBatch } from './partitions.js'
import type { Store } from './store.js'

const LEAST_DIRTY_BYTES = 2 * 1024 * 1024
/** Waiting for twice the clean bytes keeps the work proportional to what was written. */
const DIRTY_RATIO = 2
/** How much is handled before other work, and other writers, get a turn. */
const STEP_BYTES = 4 * 1024 * 1024

/** Removes superseded records and old tombstones in the background. Offsets never change. */
export class Compactor {
  private readonly running = new Map<string, Promise<void>>()

  constructor(
    private readonly store: Store,
    private readonly partitions: Partitions,
  ) {}

  /** Call after a commit to this partition. */
  consider({ topic, partition }: TopicPartition): void {
    const at = { topic, partition }
    const name = `${topic} partition ${partition}`
    if (this.running.has(name) || !this.partitions.topicOf(at).compacted) return
    const { cleanBytes, dirtyBytes } = this.partitions.extent(at)
    if (dirtyBytes < Math.max(LEAST_DIRTY_BYTES, cleanBytes * DIRTY_RATIO)) return
    const compaction = this.compact(at)
      .catch((error) => log.warn(`Could not compact ${name}: ${messageOf(error)}`))
      .finally(() => this.running.delete(name))
    this.running.set(name, compaction)
  }

  /** Short runs must see their compactions through, or a topic that only they write would never shrink. */
  async finish(): Promise<void> {
    await Promise.all(this.running.values())
  }

  private async compact(at: TopicPartition): Promise<void> {
    const { store, partitions } = this
    const { end, dirtyBytes } = store.read(() => partitions.extent(at))
    const survivors = await this.survivors(at, end)
    const turn = ['compaction', at.topic, at.partition]
    let done = { offset: 0, index: 0, cleanBytes: 0 }
    // Oldest first: a tombstone goes only after the rows that it deletes, wherever this is interrupted.
    while (done.offset < end) {
      done = await store.write(() => {
        // Two compactors would otherwise put back what the other has removed.
        store.put(turn, (store.get<number>(turn) ?? 0) + 1)
        let { index, cleanBytes } = done
        const survives = (offset: number): boolean => {
          while (index < survivors.length && survivors[index]! < offset) index++
          return survivors[index] === offset
        }
        const [stored, offset] = partitions.stretch({ ...at, offset: done.offset }, end, STEP_BYTES)
        for (const { key, value } of stored) {
          const kept = filterBatch(value, survives)
          if (kept !== value) store.putBytes(key, kept)
          cleanBytes += kept?.length ?? 0
        }
        return { offset, index, cleanBytes }
      })
    }
    await store.write(() => {
      const writtenSince = Math.max(0, partitions.extent(at).dirtyBytes - dirtyBytes)
      partitions.update(at, { cleanBytes: done.cleanBytes, dirtyBytes: writtenSince })
    })
  }

  /** The offsets before `end` that stay, in order. */
  private async survivors(at: TopicPartition, end: number): Promise<Float64Array> {
    const expired = Date.now() - this.partitions.topicOf(at).deleteRetentionMs
    const latest = new Map<string, number>()
    const cursor = new RecordCursor()
    const note = ({ key: [, , , , writtenAt], value }: StoredBatch): void => {
      for (cursor.open(openBatch(value)); cursor.next();) {
        const key = cursor.bytes.toString('latin1', cursor.keyStart, cursor.keyEnd)
        if (cursor.valueStart < 0 && writtenAt < expired) latest.delete(key)
        else latest.set(key, cursor.offset)
      }
    }
    for (let offset = 0; offset < end;) {
      await nextTurn()
      const [stored, next] = this.store.read(() =>
        this.partitions.stretch({ ...at, offset }, end, STEP_BYTES),
      )
      stored.forEach(note)
      offset = next
    }
    return Float64Array.from(latest.values()).sort()
  }
}

/** The batch itself if every record stays, and undefined if none does. */
function filterBatch(batch: Buffer, stays: (offset: number) => boolean): Buffer | undefined {
  const cursor = new RecordCursor().open(openBatch(batch))
  let length = 0
  let count = 0
  for (let start = 0; cursor.next(); start = cursor.bodyEnd) {
    if (!stays(cursor.offset)) continue
    if (length < start) cursor.bytes.copyWithin(length, start, cursor.bodyEnd)
    length += cursor.bodyEnd - start
    count++
  }
  if (count === 0) return undefined
  if (length === cursor.bytes.length) return batch
  const kept = batch.subarray(0, BATCH.records + length)
  kept.writeInt32BE(kept.length - BATCH.leaderEpoch, BATCH.length)
  kept.writeInt32BE(count, BATCH.count)
  return kept
}
