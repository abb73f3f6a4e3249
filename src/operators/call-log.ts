import { Fifo } from '../base/fifo.js'
import type { Message } from '../declarations/message.js'
import { CALLS_PART, Page, PAGE_MESSAGES, pageFormat, type Queued } from './call-page.js'
import { Serials } from './serials.js'
import { keysOf, slotKey, splitSlotKey } from './slots.js'
import type { Held, Step, Store } from './step.js'

const PAGE_BYTES = 32 * 1024

/**
 * The messages that one operator has yet to finish in one task, oldest first. They are state, in pages, and only
 * those whose turn is near are on the heap. A page is released once its messages may be called, and then taken.
 */
export class CallLog<M extends Message> {
  size = 0
  private readonly store: Store<Queued<Held<M>>[]>
  /** Where 0.1.0 stored each message by itself. */
  private readonly singles: Store<Held<M>>
  private readonly serials: Serials
  private readonly pages = new Set<Page<Held<M>>>()
  private readonly unreleased = new Set<Page<Held<M>>>()
  private readonly ready = new Fifo<Page<Held<M>>>()
  private latest: Page<Held<M>> | undefined = undefined
  private latestIsOpen = false
  /** Changed or loaded since they were last all saved. */
  private readonly touched = new Set<Page<Held<M>>>()
  private savePlanned = false
  /** How many messages each key has. Kept only once that has been asked for. */
  private counts: Map<string, number> | undefined = undefined

  /** `begun` hears of each new page, and is given the means to release it. */
  constructor(
    private readonly step: Step<unknown>,
    private readonly begun: (release: () => void) => void,
  ) {
    this.singles = step.store(step.heldFormat<M>(), 'queue')
    this.store = step.store(pageFormat(step.heldFormat<M>()), CALLS_PART)
    this.serials = new Serials(step)
    step.waiting(() => this.size)
    step.onRestored(() => this.restore())
  }

  /** Whether more waits to be released than to be taken. */
  get runsShort(): boolean {
    return this.unreleased.size > this.ready.size
  }

  get hasReady(): boolean {
    return this.ready.size > 0
  }

  /** A key's messages, from the state alone. */
  stored(key: string): Queued<Held<M>>[] {
    return [...this.storedSingly(), ...keysOf(this.store).flatMap((id) => this.store.get(id)!)]
      .filter((message) => message.key === key)
      .sort((a, b) => a.serial - b.serial)
  }

  /** The lowest serial that is unfinished, and the next one to be given. */
  span(): [number, number] {
    const { next } = this.serials
    for (const page of this.pages) if (page.unfinished !== 0) return [page.oldest, next]
    return [next, next]
  }

  holds(key: string): boolean {
    if (this.size === 0) this.counts = undefined
    else if (!this.counts) {
      this.counts = new Map()
      for (const page of this.pages) {
        for (const message of this.unfinishedIn(page)) this.count(message.key, 1)
        page.unload()
      }
    }
    return this.counts?.has(key) ?? false
  }

  append(key: string, held: Held<M>): void {
    const { step } = this
    const serial = this.serials.take()
    const message = { serial, key, queuedAt: step.now, held }
    const bytes = key.length + step.sizeOf(held)
    // One that is too large for the state must be refused while it is the message in hand.
    if (bytes > PAGE_BYTES) this.store.put(String(serial), [message])
    let page = this.latestIsOpen ? this.latest : undefined
    if (!page || serial - page.id >= PAGE_MESSAGES || page.bytes + bytes > PAGE_BYTES)
      page = this.beginPage(serial)
    page.messages![serial - page.id] = message
    page.bytes += bytes
    this.change(page, serial, key, 1)
  }

  take(): Page<Held<M>> | undefined {
    const page = this.ready.shift()
    if (page) page.taken = true
    return page
  }

  unfinishedIn(page: Page<Held<M>>): Queued<Held<M>>[] {
    return page.unfinished === 0 ? [] : this.load(page).filter(({ serial }) => page.isUnfinished(serial))
  }

  heldAt(page: Page<Held<M>>, serial: number): Held<M> {
    return this.load(page)[serial - page.id]!.held
  }

  finish(page: Page<Held<M>>, serial: number, key: string): void {
    this.change(page, serial, key, -1)
    if (page.unfinished === 0) page.unload()
  }

  private beginPage(id: number): Page<Held<M>> {
    const { step, latest } = this
    const page = (this.latest = new Page<Held<M>>(id))
    page.messages = []
    this.latestIsOpen = true
    this.pages.add(page)
    this.unreleased.add(page)
    step.onUndo(() => {
      this.latestIsOpen = false
      this.unreleased.delete(page)
    })
    // Before the garbage collector has to move its messages.
    if (latest) step.later(() => this.save(latest, !latest.taken))
    this.begun(() => {
      if (page === this.latest) this.latestIsOpen = false
      if (this.unreleased.delete(page)) this.ready.push(page)
    })
    return page
  }

  private change(page: Page<Held<M>>, serial: number, key: string, by: 1 | -1): void {
    this.flip(page, serial, key, by)
    this.step.onUndo(() => this.flip(page, serial, key, -by))
    this.touched.add(page)
    if (this.savePlanned) return
    this.savePlanned = true
    this.step.beforeCommit(() => {
      this.savePlanned = this.latestIsOpen = false
      for (const page of this.touched) this.save(page, true)
      this.touched.clear()
    })
  }

  private flip(page: Page<Held<M>>, serial: number, key: string, by: number): void {
    page.flip(serial)
    this.size += by
    if (this.counts) this.count(key, by)
  }

  private count(key: string, by: number): void {
    const count = (this.counts!.get(key) ?? 0) + by
    if (count > 0) this.counts!.set(key, count)
    else this.counts!.delete(key)
  }

  private save(page: Page<Held<M>>, unload: boolean): void {
    if (page.unfinished === 0) {
      if (this.pages.delete(page)) this.store.delete(String(page.id))
      page.messages = undefined
    } else if (page.unfinished !== page.saved) {
      this.store.put(String(page.id), this.unfinishedIn(page))
      page.saved = page.unfinished
    }
    if (unload) page.unload()
  }

  private load(page: Page<Held<M>>): Queued<Held<M>>[] {
    if (page.messages) return page.messages
    const messages: Queued<Held<M>>[] = []
    for (const message of this.store.get(String(page.id))!) messages[message.serial - page.id] = message
    this.touched.add(page)
    return (page.messages = messages)
  }

  private restore(): void {
    for (const message of this.storedSingly()) {
      this.singles.delete(slotKey(message.serial, message.key))
      this.store.put(String(message.serial), [message])
    }
    const ids = keysOf(this.store).map(Number)
    for (const id of ids.sort((a, b) => a - b)) {
      const page = new Page<Held<M>>(id)
      for (const { serial, key } of this.store.get(String(id))!) this.flip(page, serial, key, 1)
      page.saved = page.unfinished
      this.pages.add(page)
      this.ready.push(page)
    }
  }

  private storedSingly(): Queued<Held<M>>[] {
    const { singles } = this
    return keysOf(singles).map((stored) => {
      const [serial, key] = splitSlotKey(stored)
      return { serial, key, queuedAt: singles.writtenAt(stored)!, held: singles.get(stored)! }
    })
  }
}
