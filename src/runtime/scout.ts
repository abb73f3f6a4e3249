import type { RecordBatch } from '../records/batch.js'
import { murmur2 } from '../records/partitioner.js'
import { RecordCursor } from '../records/record-cursor.js'
import type { Cells } from '../state/cells.js'

const STRIDE = 48

/**
 * Runs ahead of an input and has the processor fetch the state of the coming keys. A look-up is two or three
 * trips to memory, one after another; made for many keys at once, the trips overlap.
 */
export class Scout {
  private readonly cursor = new RecordCursor()
  private readonly hashes = new Int32Array(STRIDE)
  private lead = 0

  constructor(private readonly cells: Cells) {}

  open(batch: RecordBatch): void {
    this.cursor.open(batch)
    this.lead = 0
  }

  /** Call it for each record of the batch. */
  step(): void {
    if (this.lead-- > 0) return
    const { cursor, hashes } = this
    let count = 0
    while (count < STRIDE && cursor.next())
      hashes[count++] = murmur2(cursor.bytes, cursor.keyStart, cursor.keyEnd)
    this.cells.prefetch(hashes, count)
    this.lead = count - 1
  }
}
