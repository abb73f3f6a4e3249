import { BadRecord } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import { dueText, type Fact } from './facts.js'
import { INTEGER, record, TEXT } from './formats.js'
import { keysOf, scanSlots, slotKey, splitSlotKey } from './slots.js'
import type { Step, Store, Timers, Unit } from './step.js'

const LONGEST_NAME = 50

interface Stored {
  readonly due: number
  /** The id of the message that set it, from which the ids of what it publishes follow. */
  readonly cause: string
  /** The task's mark when it was set, or 0 if a muted message set it. */
  readonly setAt: number
}

export const TIMER = record<Stored>({ due: INTEGER, cause: TEXT, setAt: INTEGER })

/** Named timers for each key, kept as state. One that fires is a message whose value is its name. */
export class KeyTimers {
  private readonly store: Store<Stored>
  private readonly timers: Timers

  constructor(
    private readonly step: Step<unknown>,
    private readonly fire: (fired: Message<string>) => void,
  ) {
    this.store = step.store(TIMER, 'timers')
    this.timers = step.timers((id) => this.firing(id))
    step.onRedrive('timer', fire)
    step.explains((key) => this.explain(key))
    step.onRestored(() => {
      for (const id of keysOf(this.store)) this.timers.set(id, this.store.get(id)!.due)
    })
  }

  set(cause: Message, name: string, time: number): void {
    const due = Math.ceil(time)
    if (!Number.isSafeInteger(due))
      throw new BadRecord(`a timer's time must be milliseconds since 1970, but is ${time}`)
    const id = idOf(cause.key, name)
    this.store.put(id, {
      due,
      cause: this.step.idOf(cause),
      setAt: this.step.isMuted(cause) ? 0 : this.step.mark,
    })
    // One that is set for the past still waits for the input that there is now.
    this.timers.set(id, Math.max(due, this.step.now))
  }

  clear(key: string, name: string): void {
    this.store.delete(idOf(key, name))
    this.timers.clear(idOf(key, name))
  }

  private explain(key: string): Fact[] {
    const names: string[] = []
    scanSlots(this.store, (both, length) => both.slice(length) === key && names.push(both.slice(0, length)))
    return names.sort().map((name) => {
      const { due } = this.store.get(idOf(key, name))!
      const text = `The timer ${JSON.stringify(name)} ${dueText(due, this.step.now)}.`
      return { kind: 'timer', text, details: { name, due } }
    })
  }

  private firing(id: string): Unit {
    const { step } = this
    const [length, both] = splitSlotKey(id)
    const [name, key] = [both.slice(0, length), both.slice(length)]
    const take = (): Message<string> | undefined => {
      const stored = this.store.get(id)
      // It may have been set again, or cleared, while this waited behind a retry.
      if (!stored || this.timers.has(id)) return undefined
      this.store.delete(id)
      const cause = causeOfFiring(id, stored)
      return step.invent(key, name, cause, step.isTimerMuted(cause, stored.setAt))
    }
    return {
      key,
      run: () => {
        const fired = take()
        if (fired) this.fire(fired)
      },
      giveUp: (error) => {
        const fired = take()
        if (fired) step.deadLetter(step.hold(fired), key, error, 'timer')
      },
    }
  }
}

/** Tells a timer from every other, and is the same on a replay. `id` is its key in the store. */
export function causeOfFiring(id: string, { cause }: Stored): string {
  const [length, both] = splitSlotKey(id)
  return `${cause}/${both.slice(0, length)}`
}

function idOf(key: string, name: string): string {
  if (typeof name === 'string' && name.length <= LONGEST_NAME) return slotKey(name.length, name + key)
  throw new BadRecord(`a timer's name must be text of at most ${LONGEST_NAME} characters`)
}
