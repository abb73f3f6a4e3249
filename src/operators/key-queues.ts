import { storedSlots, type Slot } from './facts.js'
import { INTEGER } from './formats.js'
import { scanSlots, slotKey } from './slots.js'
import { SERIAL_PART, type Format, type Step, type Store } from './step.js'

/** Numbers are reserved in the state this many at a time. */
const RESERVED_AT_ONCE = 1024

export interface Place {
  /** Goes up with each value that the operator takes in this task, across restarts too. */
  readonly serial: number
  readonly queuedAt: number
}

interface Link extends Place {
  next: Link | undefined
}

/** A first-in, first-out queue for each key. The values are state; only their places stay on the heap. */
export class KeyQueues<Value> {
  size = 0
  private readonly values: Store<Value>
  private readonly reservation: Store<number>
  private readonly lines = new Map<string, { first: Link; last: Link }>()
  private nextSerial = 0
  private reserved = 0

  constructor(
    private readonly step: Step<unknown>,
    format: Format<Value>,
  ) {
    this.values = step.store(format, 'queue')
    this.reservation = step.store(INTEGER, SERIAL_PART)
    step.waiting(() => this.size)
    step.onRestored(() => {
      this.nextSerial = this.reserved = this.reservation.get('') ?? 0
      const found: [string, Link][] = []
      scanSlots(this.values, (key, serial, queuedAt) =>
        found.push([key, { serial, queuedAt, next: undefined }]),
      )
      for (const [key, link] of found.sort((a, b) => a[1].serial - b[1].serial)) this.append(key, link)
    })
  }

  stored(key: string): Slot<Value>[] {
    return storedSlots(this.values, key)
  }

  keys(): Iterable<string> {
    return this.lines.keys()
  }

  first(key: string): Place | undefined {
    return this.size === 0 ? undefined : this.lines.get(key)?.first
  }

  /** The lowest serial in any queue, and the next one to be given. */
  span(): [number, number] {
    let oldest = this.nextSerial
    for (const { first } of this.lines.values()) oldest = Math.min(oldest, first.serial)
    return [oldest, this.nextSerial]
  }

  /** Returns the value's serial. One that is undone is not given again. */
  push(key: string, value: Value): number {
    const { step, reserved } = this
    const serial = this.nextSerial++
    this.values.put(slotKey(serial, key), value)
    if (serial >= reserved) this.reservation.put('', (this.reserved = serial + RESERVED_AT_ONCE))
    const before = this.append(key, { serial, queuedAt: step.now, next: undefined })
    step.onUndo(() => {
      this.reserved = reserved
      this.size--
      if (before) (this.lines.get(key)!.last = before).next = undefined
      else this.lines.delete(key)
    })
    return serial
  }

  /** The key's queue must not be empty. */
  peek(key: string): Value {
    return this.values.get(slotKey(this.first(key)!.serial, key))!
  }

  /** The key's queue must not be empty. */
  shift(key: string): void {
    const line = this.lines.get(key)!
    const { first } = line
    this.values.delete(slotKey(first.serial, key))
    this.size--
    if (first.next) line.first = first.next
    else this.lines.delete(key)
    this.step.onUndo(() => {
      this.size++
      this.lines.set(key, Object.assign(line, { first }))
    })
  }

  /** Returns the link that was last before it. */
  private append(key: string, link: Link): Link | undefined {
    const line = this.lines.get(key)
    const before = line?.last
    this.size++
    if (line) line.last = line.last.next = link
    else this.lines.set(key, { first: link, last: link })
    return before
  }
}
