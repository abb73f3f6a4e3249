import { BadRecord, UnknownFormat } from '../base/errors.js'
import type { Format, Rows, Store } from '../operators/step.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { DELETED } from './cells.js'
import { NO_VERSION } from './changelog.js'
import type { Space, State } from './state.js'

/** Covers a record's framing, its key's prefix and its version header. */
const RECORD_OVERHEAD = 400

const reader = new ByteReader()
const draft = new ByteWriter()

/** Typed access to one space of a task's state. */
export class SpaceStore<Value> implements Store<Value>, Rows<Value> {
  constructor(
    private readonly state: State,
    private readonly space: Space,
    private readonly format: Format<Value>,
    private readonly maxBatchBytes: number,
    private readonly clock: { readonly now: number },
  ) {}

  get(key: string): Value | undefined {
    const cell = this.liveCell(key)
    if (cell === 0) return undefined
    const { cells } = this.state
    const label = reader.open(cells.heap.bytes, cells.valueStart(cell), cells.valueEnd(cell)).varint()
    if (label !== this.format.version && this.space.table === undefined) {
      throw new UnknownFormat(`The state "${this.space.name}"`, label)
    }
    return this.format.read(reader)
  }

  writtenAt(key: string): number | undefined {
    const cell = this.liveCell(key)
    return cell === 0 ? undefined : this.state.cells.stamp(cell)
  }

  put(key: string, value: Value, version?: number): void {
    const { state } = this
    this.startDraft(version)
    this.format.write(draft, value)
    const size = draft.length + state.key.set(key).encoded.length + RECORD_OVERHEAD
    if (size > this.maxBatchBytes) {
      throw new BadRecord(
        `the value for key "${key}" takes ${size} bytes, more than the ${this.maxBatchBytes} that ` +
          `${this.space.table ?? "the job's state topic"} takes. Store less, or raise the topic's max.message.bytes`,
      )
    }
    state.change(this.space, draft, this.clock.now, false)
  }

  delete(key: string, version?: number): void {
    if (this.liveCell(key) === 0) return
    this.startDraft(version)
    this.state.change(this.space, draft, this.clock.now, true)
  }

  scan(visit: (key: string, writtenAt: number) => void): void {
    this.state.scan(this.space, visit)
  }

  private liveCell(key: string): number {
    const { state } = this
    state.key.set(key)
    const cell = state.find(this.space)
    return cell === 0 || state.cells.flags(cell) & DELETED ? 0 : cell
  }

  private startDraft(version: number | undefined): void {
    draft.length = 0
    if (this.space.table === undefined) draft.varint(this.format.version)
    else draft.varint(Number.isSafeInteger(version) && version! >= 0 ? version! : NO_VERSION)
  }
}
