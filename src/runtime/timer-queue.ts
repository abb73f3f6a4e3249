import { KeyMap } from '../base/key-map.js'
import type { Timers, Unit } from '../operators/step.js'

interface Timer {
  readonly id: string
  readonly due: number
  /** Timers that are due together fire in the order in which they were set. */
  readonly serial: number
  readonly group: Group
  /** Its place in the heap. */
  index: number
}

interface Group {
  readonly byId: KeyMap<Timer>
  readonly unitFor: (id: string) => Unit
  readonly busy: ((id: string) => boolean) | undefined
}

/** Timers in order of time: a binary heap from which any one can be removed. */
export class TimerQueue {
  private readonly heap: Timer[] = []
  private serial = 0

  constructor(private readonly onUndo: (undo: () => void) => void) {}

  get nextDue(): number {
    return this.heap.length > 0 ? this.heap[0]!.due : Infinity
  }

  get busy(): boolean {
    return this.heap.some(({ id, group }) => group.busy?.(id))
  }

  /** A set of timers with its own ids. */
  group(unitFor: (id: string) => Unit, busy?: (id: string) => boolean): Timers {
    const group: Group = { byId: new KeyMap(), unitFor, busy }
    const replace = (id: string, timer: Timer | undefined): Timer | undefined => {
      const former = group.byId.get(id)
      if (former) this.remove(former)
      if (timer) this.add(timer)
      return former
    }
    const change = (id: string, timer: Timer | undefined): void => {
      const former = replace(id, timer)
      this.onUndo(() => replace(id, former))
    }
    return {
      set: (id, due) => change(id, { id, due, serial: this.serial++, group, index: 0 }),
      has: (id) => group.byId.get(id) !== undefined,
      clear: (id) => change(id, undefined),
    }
  }

  /** Removes the first timer that is due by `time`, and gives its work. */
  take(time: number): Unit | undefined {
    if (this.nextDue > time) return undefined
    const timer = this.heap[0]!
    this.remove(timer)
    return timer.group.unitFor(timer.id)
  }

  private add(timer: Timer): void {
    timer.group.byId.set(timer.id, timer)
    this.heap.push(timer)
    this.settle(timer, this.heap.length - 1)
  }

  private remove(timer: Timer): void {
    timer.group.byId.delete(timer.id)
    const last = this.heap.pop()!
    if (last !== timer) this.settle(last, timer.index)
  }

  /** Puts `timer` into the hole at `index`, or as far above or below it as its time requires. */
  private settle(timer: Timer, index: number): void {
    const { heap } = this
    const move = (from: number): void => {
      ;(heap[index] = heap[from]!).index = index
      index = from
    }
    while (index > 0 && before(timer, heap[(index - 1) >> 1]!)) move((index - 1) >> 1)
    for (let child = index * 2 + 1; child < heap.length; child = index * 2 + 1) {
      if (child + 1 < heap.length && before(heap[child + 1]!, heap[child]!)) child++
      if (!before(heap[child]!, timer)) break
      move(child)
    }
    ;(heap[index] = timer).index = index
  }
}

function before(a: Timer, b: Timer): boolean {
  return a.due < b.due || (a.due === b.due && a.serial < b.serial)
}
