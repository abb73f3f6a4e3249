import type { Message } from '../declarations/message.js'
import { scanSlots, slotKey } from './slots.js'
import type { Held, Store } from './step.js'

/** Something that an operator has stored for a key. */
export interface Fact {
  readonly kind: 'version' | 'row' | 'state' | 'parked' | 'join' | 'queued' | 'call' | 'timer' | 'retry'
  /** A sentence for a person. */
  readonly text: string
  /** The same for a program. Times are in milliseconds. */
  readonly details: Readonly<Record<string, unknown>>
  /** The message that waits. */
  readonly held?: Held<Message>
}

export interface Slot<Value> {
  readonly slot: number
  readonly since: number
  readonly value: Value
}

/** What a store keeps for a key under numbers, lowest first. */
export function storedSlots<Value>(store: Store<Value>, key: string): Slot<Value>[] {
  const found: { slot: number; since: number }[] = []
  scanSlots(store, (owner, slot, since) => owner === key && found.push({ slot, since }))
  return found
    .sort((a, b) => a.slot - b.slot)
    .map((entry) => ({ ...entry, value: store.get(slotKey(entry.slot, key))! }))
}

export function timeText(time: number): string {
  // Null for a time beyond what a date can hold.
  return new Date(time).toJSON() ?? String(time)
}

/** Such as "is due at …", for a deadline or a timer. */
export function dueText(due: number, now: number): string {
  return due > now
    ? `is due at ${timeText(due)}`
    : `was due at ${timeText(due)}, and takes effect once the job is running and has caught up`
}
