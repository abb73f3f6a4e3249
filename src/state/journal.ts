import { ByteWriter } from '../records/byte-writer.js'
import type { Cells } from './cells.js'
import type { UndoLog } from './undo-log.js'

// An entry is a cell's former value, followed by these fields so that it can be read backwards.
const CELL = 0
const LENGTH = 4
const STAMP = 8
const FLAGS = 16
const TRAILER = 17

/** What cells held before the work in hand, so that a failure can put it back. */
export class Journal {
  undoLog: UndoLog | undefined = undefined
  private undoLength = 0
  private readonly log = new ByteWriter(1024)

  constructor(private readonly cells: Cells) {}

  clear(): void {
    this.log.length = 0
    if (this.undoLog) this.undoLength = this.undoLog.length
  }

  remember(cell: number): void {
    const { cells, log } = this
    const start = cells.valueStart(cell)
    const end = cells.valueEnd(cell)
    log.copy(cells.heap.view, start, end)
    log.reserve(TRAILER)
    const { view, length: at } = log
    view.setInt32(at + CELL, cell, true)
    view.setInt32(at + LENGTH, end - start, true)
    view.setFloat64(at + STAMP, cells.stamp(cell), true)
    view.setUint8(at + FLAGS, cells.flags(cell))
    log.length += TRAILER
  }

  undo(): void {
    const { cells, log } = this
    this.undoLog?.truncate(this.undoLength)
    while (log.length > 0) {
      const { view } = log
      const at = log.length - TRAILER
      log.length = at - view.getInt32(at + LENGTH, true)
      const cell = cells.current(view.getInt32(at + CELL, true))
      cells.write(cell, view, log.length, at, view.getFloat64(at + STAMP, true), view.getUint8(at + FLAGS))
    }
  }
}
