import { KeyMap } from '../base/key-map.js'
import { storedSlots, type Slot } from './facts.js'
import { Serials } from './serials.js'
import { scanSlots, slotKey } from './slots.js'
import type { Format, Step, Store } from './step.js'

/** Where a value stands in its key's queue. */
export class Place {
  next: Place | undefined = undefined
  /** The end of the queue, while this is its first place. */
  last: Place | undefined = undefined

  constructor(
    readonly key: string,
    /** Goes up with each value that the operator takes in this task, across restarts too. */
    readonly serial: number,
    readonly queuedAt: number,
  ) {}
}

/** A first-in, first-out queue for each key. The values are state; only their places stay on the heap. */
export class KeyQueues<Value> {
  size = 0
  private readonly values: Store<Value>
  private readonly serials: Serials
  private readonly firsts = new KeyMap<Place>()

  constructor(
    private readonly step: Step<unknown>,
    format: Format<Value>,
  ) {
    this.values = step.store(format, 'queue')
    this.serials = new Serials(step)
    step.waiting(() => this.size)
    step.onRestored(() => {
      const found: Place[] = []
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

  first(key: string): Place | undefined {
    return this.firsts.get(key)
  }

  push(key: string, value: Value): Place {
    const { step } = this
    const place = new Place(key, this.serials.take(), step.now)
    this.values.put(slotKey(place.serial, key), value)
    const before = this.append(place)
    step.onUndo(() => {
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

  valueAt({ serial, key }: Place): Value {
    return this.values.get(slotKey(serial, key))!
  }

  /** The place must be the first of its queue. */
  shift(first: Place): void {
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
  private append(place: Place): Place | undefined {
    const first = this.first(place.key)
    const before = first?.last
    this.size++
    if (first) first.last = before!.next = place
    else this.lead(place, place)
    return before
  }

  private lead(first: Place, last: Place): void {
    first.last = last
    this.firsts.set(first.key, first)
  }
}
