import type { RecordBatch } from '../records/batch.js'
import { NO_BYTES } from '../records/byte-reader.js'
import { murmur2 } from '../records/partitioner.js'
import type { Cells } from '../state/cells.js'

const STRIDE = 48

/**
 * Runs ahead of an input and has the processor fetch the state of the coming keys. A look-up is two or three
 * trips to memory, one after another; made for many keys at once, the trips overlap.
 */
export class Scout {
  private readonly hashes = new Int32Array(STRIDE)
  private records = NO_BYTES
  private at = 0
  private lead = 0

  constructor(private readonly cells: Cells) {}

  open(batch: RecordBatch): void {
    this.records = batch.records
    this.at = this.lead = 0
  }

  /** Call it for each record of the batch. */
  step(): void {
    if (this.lead-- <= 0) this.lookAhead()
  }

  /** Its findings are only hints, so it checks nothing, and guesses wrong for a key of over 63 bytes. */
  private lookAhead(): void {
    const { records, hashes } = this
    let { at } = this
    let count = 0
    while (count < STRIDE && at < records.length) {
      let length = 0
      for (let shift = 0, byte = 0x80; byte > 0x7f; shift += 7)
        length |= ((byte = records[at++]!) & 0x7f) << shift
      const next = at + (length >>> 1)
      // Past the attributes, the timestamp and the offset.
      for (at++; records[at++]! > 0x7f;);
      while (records[at++]! > 0x7f);
      hashes[count++] = murmur2(records, at + 1, at + 1 + (records[at]! >> 1))
      at = next
    }
    this.at = at
    this.cells.prefetch(hashes, count)
    this.lead = count - 1
  }
}
