import type { Copies, Format } from '../operators/step.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { Cells, DELETED } from './cells.js'
import { EncodedKey } from './encoded-key.js'

const MOST_BYTES = 32 * 2 ** 20

/** Values that are no state, and can be had again. They stay off the heap, and all go when they grow too many. */
export class Scratch<Value> implements Copies<Value> {
  private readonly cells = new Cells()
  private readonly key = new EncodedKey()
  /** No value is ever overwritten. */
  private readonly reader = new ByteReader(true)
  private readonly draft = new ByteWriter()

  constructor(private readonly format: Format<Value>) {}

  get(key: string, since: number): Value | undefined {
    const { cells } = this
    const cell = cells.cellAt(this.slotOf(key))
    if (!this.isAsOf(cell, since)) return undefined
    return this.format.read(this.reader.open(cells.heap.bytes, cells.valueStart(cell), cells.valueEnd(cell)))
  }

  put(key: string, value: Value, moment: number): void {
    const { cells, draft } = this
    if (cells.bytesUsed > MOST_BYTES) cells.clear()
    const slot = this.slotOf(key)
    if (this.isAsOf(cells.cellAt(slot), moment)) return
    draft.length = 0
    this.format.write(draft, value)
    const cell = cells.allocate(slot, 0, this.key, draft.length)
    cells.write(cell, draft.view, 0, draft.length, moment, 0)
  }

  delete(key: string): void {
    const cell = this.cells.cellAt(this.slotOf(key))
    if (cell !== 0) this.cells.setFlags(cell, DELETED)
  }

  clear(): void {
    this.cells.clear()
  }

  /** Whether the cell holds a copy from this moment or a later one. */
  private isAsOf(cell: number, moment: number): boolean {
    return cell !== 0 && !(this.cells.flags(cell) & DELETED) && this.cells.stamp(cell) >= moment
  }

  private slotOf(key: string): number {
    return this.cells.slotOf(0, this.key.set(key))
  }
}
