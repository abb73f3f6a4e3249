import { storedSlots, type Slot } from './facts.js'
import { INTEGER } from './formats.js'
import { scanSlots, slotKey } from './slots.js'
import { SERIAL_PART, type Format, type Step, type Store } from './step.js'

/** Numbers are reserved in the state this many at a time. */
const RESERVED_AT_ONCE = 1024

/** Where a value stands in its key's queue. */
export class Place<Work = never> {
  next: Place<Work> | undefined = undefined
  /** The end of the queue, while this is its first place. */
  last: Place<Work> | undefined = undefined
  /** For the operator to note what it is doing about the value. */
  work: Work | undefined = undefined

  constructor(
    readonly key: string,
    /** Goes up with each value that the operator takes in this task, across restarts too. */
    readonly serial: number,
    readonly queuedAt: number,
  ) {}

  get isFirst(): boolean {
    return this.last !== undefined
  }
}

/** A first-in, first-out queue for each key. The values are state; only their places stay on the heap. */
export class KeyQueues<Value, Work = never> {
  size = 0
  private readonly values: Store<Value>
  private readonly reservation: Store<number>
  private readonly firsts = new Map<string, Place<Work>>()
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
      const found: Place<Work>[] = []
      scanSlots(this.values, (key, serial, queuedAt) => found.push(new Place(key, serial, queuedAt)))
      for (const place of found.sort((a, b) => a.serial - b.serial)) this.append(place)
    })
  }

  stored(key: string): Slot<Value>[] {
    return storedSlots(this.values, key)
  }

  keys(): Iterable<string> {
    return this.firsts.keys()
  }

  first(key: string): Place<Work> | undefined {
    return this.size === 0 ? undefined : this.firsts.get(key)
  }

  /** The lowest serial in any queue, and the next one to be given. */
  span(): [number, number] {
    let oldest = this.nextSerial
    for (const { serial } of this.firsts.values()) oldest = Math.min(oldest, serial)
    return [oldest, this.nextSerial]
  }

  /** A serial that is undone is not given again. */
  push(key: string, value: Value): Place<Work> {
    const { step, reserved } = this
    const place = new Place<Work>(key, this.nextSerial++, step.now)
    this.values.put(slotKey(place.serial, key), value)
    if (place.serial >= reserved) this.reservation.put('', (this.reserved = place.serial + RESERVED_AT_ONCE))
    const before = this.append(place)
    step.onUndo(() => {
      this.reserved = reserved
      this.size--
      place.last = undefined
      if (before) (this.firsts.get(key)!.last = before).next = undefined
      else this.firsts.delete(key)
    })
    return place
  }

  /** The key's queue must not be empty. */
  peek(key: string): Value {
    return this.valueAt(this.first(key)!)
  }

  valueAt({ serial, key }: Place<Work>): Value {
    return this.values.get(slotKey(serial, key))!
  }

  /** The place must be the first of its queue. */
  shift(first: Place<Work>): void {
    const { key, serial, next, last } = first
    this.values.delete(slotKey(serial, key))
    this.size--
    first.last = undefined
    if (next) this.lead(next, last!)
    else this.firsts.delete(key)
    this.step.onUndo(() => {
      this.size++
      if (next) next.last = undefined
      this.lead(first, last!)
    })
  }

  /** Returns the place that was last before it. */
  private append(place: Place<Work>): Place<Work> | undefined {
    const first = this.first(place.key)
    const before = first?.last
    this.size++
    if (first) first.last = before!.next = place
    else this.lead(place, place)
    return before
  }

  private lead(first: Place<Work>, last: Place<Work>): void {
    first.last = last
    this.firsts.set(first.key, first)
  }
}
