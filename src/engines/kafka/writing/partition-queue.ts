import type { TopicPartition, Write } from '../../../ports/engine.js'
import { BATCH } from '../../../records/batch.js'
import { errorOf, gravest, nameOf } from '../error-codes.js'
import { keyOf } from '../requests/by-topic.js'
import type { NumberedBatch, Produced } from '../requests/produce.js'

/** A broker knows a repeat only among a producer's last five batches in a partition. */
const MAX_IN_FLIGHT = 5
const REQUEST_BYTES = 8 * 2 ** 20

/** A producer's batches for one partition. Each keeps its sequence number, however often it is sent. */
export class PartitionQueue implements TopicPartition {
  /** Sequence numbers start again at 0 with each epoch. */
  nextSequence = 0
  /** Not yet acknowledged. */
  readonly batches: (NumberedBatch & { readonly stored: (end: number) => void })[] = []
  inFlight = 0
  /**
   * A broker that has never heard of a producer takes any sequence number, so a second batch could get in
   * ahead of a first that failed.
   */
  private knownToBroker = false

  constructor(
    readonly topic: string,
    readonly partition: number,
  ) {}

  /** `stored` gets the offset that follows each batch, in order. */
  add({ batches }: Write, stored: (end: number) => void): void {
    const { topic, partition } = this
    for (const bytes of batches) {
      this.batches.push({ topic, partition, bytes, sequence: this.nextSequence, stored })
      this.nextSequence = (this.nextSequence + bytes.readInt32BE(BATCH.count)) % 2 ** 31
    }
  }

  take(): NumberedBatch | undefined {
    const batch = this.knownToBroker || this.inFlight === 0 ? this.batches[this.inFlight] : undefined
    if (batch) this.inFlight++
    return batch
  }

  acknowledge(baseOffset: number): void {
    const { bytes, stored } = this.batches.shift()!
    this.inFlight--
    this.knownToBroker = true
    stored(baseOffset + bytes.readInt32BE(BATCH.count))
  }
}

/**
 * Sends one broker its queues, with several requests in flight. At a failure it waits for those and rejects,
 * leaving each queue at its first batch that was not acknowledged.
 */
export async function drain(
  queues: readonly PartitionQueue[],
  send: (batches: NumberedBatch[]) => Promise<Produced[]>,
): Promise<void> {
  const byKey = new Map(queues.map((queue) => [keyOf(queue), queue]))
  const flights: Promise<Produced[] | Error>[] = []
  const errors: Error[] = []
  // What follows a failed batch is refused as out of order, or is sent again and known as a repeat.
  const failed = new Set<PartitionQueue>()
  for (const queue of queues) queue.inFlight = 0
  for (;;) {
    while (errors.length === 0 && flights.length < MAX_IN_FLIGHT) {
      const batches = nextRequest(queues)
      if (batches.length === 0) break
      flights.push(send(batches).catch((error: Error) => error))
    }
    const reply = await flights.shift()
    if (!reply) break
    if (!Array.isArray(reply)) {
      errors.push(reply)
      for (const queue of queues) failed.add(queue)
      continue
    }
    for (const result of reply) {
      const queue = byKey.get(keyOf(result))!
      if (failed.has(queue)) continue
      if (result.code === 0) queue.acknowledge(result.baseOffset)
      else {
        failed.add(queue)
        errors.push(errorOf(result.code, `write to ${nameOf(queue)}`, result.detail))
      }
    }
  }
  if (errors.length > 0) throw gravest(errors)
}

function nextRequest(queues: readonly PartitionQueue[]): NumberedBatch[] {
  const batches: NumberedBatch[] = []
  let size = 0
  for (const queue of queues) {
    const batch = queue.take()
    if (!batch) continue
    batches.push(batch)
    if ((size += batch.bytes.length) >= REQUEST_BYTES) break
  }
  return batches
}
