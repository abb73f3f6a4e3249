import { KeyMap } from '../base/key-map.js'
import type { Message } from '../declarations/message.js'
import { Ages } from './ages.js'
import { storedSlots, type Slot } from './facts.js'
import { SlotTimes } from './slot-times.js'
import { scanSlots, slotKey } from './slots.js'
import type { Held, Step, Store, Timers } from './step.js'

const BUCKET_BITS = 16
/** A bucket that has had this many keys is never counted as empty again. */
const CROWDED = 255

/**
 * Messages that wait, each under a key and in a numbered slot, until they are taken or their deadline passes.
 * The messages are state, and so spill to disk; only their numbers and times stay on the heap.
 */
export class Parking<M extends Message> {
  private readonly store: Store<Held<M>>
  private readonly timers: Timers
  private readonly keys = new KeyMap<SlotTimes>()
  /** How many of those keys fall in each bucket. Most keys have nothing parked, and this says so cheaply. */
  private readonly keysByHash = new Uint8Array(1 << BUCKET_BITS)
  private readonly ages = new Ages()

  /** `overdue` gets the slots whose deadline has passed, lowest first. */
  constructor(
    private readonly step: Step<unknown>,
    private readonly deadlineMs: number,
    private readonly overdue: (key: string, slots: number[]) => void,
  ) {
    this.store = step.store(step.heldFormat<M>(), 'parked')
    this.timers = step.timers((key) => ({ key, run: () => this.checkDeadlines(key) }))
    step.waiting(() => this.ages.size)
    step.parks(() => ({ count: this.ages.size, since: this.ages.oldest }))
    step.onRestored(() => {
      scanSlots(this.store, (key, slot, parkedAt) => this.remember(key, slot, parkedAt))
      for (const key of this.keys.keys()) this.watch(key)
    })
  }

  stored(key: string): Slot<Held<M>>[] {
    return storedSlots(this.store, key)
  }

  waitingKeys(): Iterable<string> {
    return this.keys.keys()
  }

  slotsOf(key: string): Pick<SlotTimes, 'has' | 'entries'> | undefined {
    return this.keysByHash[this.bucketOf(key)] === 0 ? undefined : this.keys.get(key)
  }

  /** Lowest first. They go by the horizon, as a later deadline may still be waiting for its input. */
  overdueSlots(key: string): number[] {
    const slots = (this.keys.get(key)?.entries() ?? []).filter(
      ([, parkedAt]) => parkedAt + this.deadlineMs <= this.step.horizon,
    )
    return slots.map(([slot]) => slot).sort((a, b) => a - b)
  }

  park(key: string, slot: number, message: M): void {
    const { step } = this
    this.store.put(slotKey(slot, key), step.hold(message))
    if (!this.timers.has(key)) this.timers.set(key, step.now + this.deadlineMs)
    this.remember(key, slot, step.now)
    step.onUndo(() => this.forget(key, slot))
    step.setAside('parked')
  }

  peek(key: string, slot: number): Held<M> | undefined {
    return this.keys.get(key)?.has(slot) ? this.store.get(slotKey(slot, key)) : undefined
  }

  take(key: string, slot: number): Held<M> | undefined {
    const parkedAt = this.keys.get(key)?.get(slot)
    if (parkedAt === undefined) return undefined
    const stored = slotKey(slot, key)
    const held = this.store.get(stored)
    this.store.delete(stored)
    this.forget(key, slot)
    this.step.onUndo(() => this.remember(key, slot, parkedAt))
    if (!this.keys.get(key)) this.timers.clear(key)
    return held
  }

  /** Dead-letters the slots that are still filled, each in a unit of its own, so that commits stay small. */
  abandon(key: string, slots: readonly number[], reason: (slot: number) => string): void {
    for (const slot of slots) this.step.schedule({ key, run: () => this.deadLetter(key, slot, reason(slot)) })
  }

  deadLetter(key: string, slot: number, error: unknown): void {
    const held = this.take(key, slot)
    if (!held) return
    this.step.deadLetter(held, key, error)
    // Overdue messages may have been counting on this one.
    if (this.keys.get(key)) this.timers.set(key, this.step.horizon)
  }

  /** Sets the key's timer by its oldest message, leaving out those that were overdue at `after`. */
  private watch(key: string, after = -Infinity): void {
    let first = Infinity
    for (const [, parkedAt] of this.keys.get(key)?.entries() ?? []) {
      const due = parkedAt + this.deadlineMs
      if (due > after) first = Math.min(first, due)
    }
    if (first < Infinity) this.timers.set(key, first)
  }

  private checkDeadlines(key: string): void {
    const slots = this.overdueSlots(key)
    this.watch(key, this.step.horizon)
    this.step.setAside()
    if (slots.length > 0) this.overdue(key, slots)
  }

  private remember(key: string, slot: number, parkedAt: number): void {
    const slots = this.keys.get(key)
    this.ages.add(parkedAt)
    if (slots) return slots.add(slot, parkedAt)
    this.keys.set(key, new SlotTimes(slot, parkedAt))
    this.countIn(key, 1)
  }

  private forget(key: string, slot: number): void {
    const slots = this.keys.get(key)
    if (!slots?.has(slot)) return
    this.ages.remove(slots.get(slot)!)
    slots.delete(slot)
    if (!slots.isEmpty) return
    this.keys.delete(key)
    this.countIn(key, -1)
  }

  private countIn(key: string, change: number): void {
    const bucket = this.bucketOf(key)
    if (this.keysByHash[bucket]! < CROWDED) this.keysByHash[bucket]! += change
  }

  private bucketOf(key: string): number {
    return this.step.hashOf(key) >>> (32 - BUCKET_BITS)
  }
}
