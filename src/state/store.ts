import { BadRecord, UnknownFormat } from '../base/errors.js'
import type { Format, Store } from '../operators/step.js'
import { ByteReader } from '../records/byte-reader.js'
import { ByteWriter } from '../records/byte-writer.js'
import { DELETED } from './cells.js'
import type { Space, State } from './state.js'

/** Covers a record's framing, its key's prefix and its headers. */
const RECORD_OVERHEAD = 400

const reader = new ByteReader()
const draft = new ByteWriter()

export interface Clock {
  readonly now: number
}

/** Typed access to one space of a task's state. Each value is stored behind a number, its label. */
export class LabelledValues<Value> {
  constructor(
    private readonly state: State,
    readonly space: Space,
    private readonly format: Omit<Format<Value>, 'version'>,
    private readonly maxBatchBytes: number,
    private readonly clock: Clock,
  ) {}

  /** The key's label, if it has a value. `value` reads that, if it is called next. */
  label(key: string): number | undefined {
    const cell = this.liveCell(key)
    if (cell === 0) return undefined
    const { cells } = this.state
    return reader.open(cells.heap.bytes, cells.valueStart(cell), cells.valueEnd(cell)).varint()
  }

  value(): Value {
    return this.format.read(reader)
  }

  writtenAt(key: string): number | undefined {
    const cell = this.liveCell(key)
    return cell === 0 ? undefined : this.state.cells.stamp(cell)
  }

  put(key: string, label: number, value: Value): void {
    const { state } = this
    draft.length = 0
    draft.varint(label)
    this.format.write(draft, value)
    const size = draft.length + state.key.set(key).encoded.length + RECORD_OVERHEAD
    if (size > this.maxBatchBytes) throw this.tooLarge(key, size)
    state.change(this.space, draft, this.clock.now, false)
  }

  delete(key: string, label: number): void {
    if (this.liveCell(key) === 0) return
    draft.length = 0
    draft.varint(label)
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

  private tooLarge(key: string, size: number): BadRecord {
    return new BadRecord(
      `the value for key "${key}" takes ${size} bytes, more than the ${this.maxBatchBytes} that ` +
        `${this.space.table ?? "the job's state topic"} takes. Store less, or raise the topic's max.message.bytes`,
    )
  }
}

/** An operator's own state. The label is the version of its format. */
export class OwnStore<Value> implements Store<Value> {
  private readonly values: LabelledValues<Value>
  private readonly version: number

  constructor(state: State, name: string, format: Format<Value>, maxBatchBytes: number, clock: Clock) {
    this.values = new LabelledValues(state, state.space(name), format, maxBatchBytes, clock)
    this.version = format.version
  }

  get(key: string): Value | undefined {
    const label = this.values.label(key)
    if (label === undefined) return undefined
    if (label !== this.version) throw new UnknownFormat(`The state "${this.values.space.name}"`, label)
    return this.values.value()
  }

  writtenAt(key: string): number | undefined {
    return this.values.writtenAt(key)
  }

  put(key: string, value: Value): void {
    this.values.put(key, this.version, value)
  }

  delete(key: string): void {
    this.values.delete(key, this.version)
  }

  scan(visit: (key: string, writtenAt: number) => void): void {
    this.values.scan(visit)
  }
}
