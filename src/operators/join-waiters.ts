import { INTEGER, nullable, record, TEXT } from './formats.js'
import { TICKET, type Ticket } from './round-trips.js'
import { keysOf, slotKey, splitSlotKey } from './slots.js'
import type { Mailbox, Step, Store } from './step.js'

interface Wish {
  readonly about: string
  /** Null for whichever row is there. */
  readonly version: number | null
}

/** In the task that owns a row's key: the messages, here or elsewhere, that wait for that row to exist. */
export class JoinWaiters {
  private readonly store: Store<Wish>
  private readonly cancellations: Mailbox<Ticket>
  /** The store's keys, by the key and the version that they wait for. */
  private readonly index = new Map<string, Set<string>>()

  /** `serve` returns false if the row is still missing. */
  constructor(
    private readonly step: Step<unknown>,
    private readonly serve: (wish: Wish, ticket: Ticket) => boolean,
  ) {
    this.store = step.store(record<Wish>({ about: TEXT, version: nullable(INTEGER) }), 'waiters')
    this.cancellations = step.mailbox('cancel', TICKET, ({ serial, key }) =>
      this.remove(slotKey(serial, key)),
    )
    step.onRestored(() => {
      for (const id of keysOf(this.store)) {
        const wish = this.store.get(id)!
        this.list(wish, id, true)
        // A commit can fall between a row and its replies.
        this.check(wish.about, id)
      }
    })
  }

  add(wish: Wish, { serial, key }: Ticket): void {
    const id = slotKey(serial, key)
    this.store.put(id, wish)
    this.list(wish, id, true)
    this.step.onUndo(() => this.list(wish, id, false))
  }

  /** Called at the message's home. */
  cancel(about: string, ticket: Ticket): void {
    this.cancellations.send(about, ticket)
  }

  arrived(wish: Wish): void {
    if (this.index.size > 0) for (const id of this.index.get(indexKey(wish)) ?? []) this.check(wish.about, id)
  }

  private check(about: string, id: string): void {
    const [serial, key] = splitSlotKey(id)
    const run = (): void => {
      const wish = this.store.get(id)
      this.step.setAside()
      if (wish && this.serve(wish, { key, serial })) this.remove(id)
    }
    this.step.schedule({ key: about, run })
  }

  private remove(id: string): void {
    const wish = this.store.get(id)
    if (!wish) return
    this.store.delete(id)
    this.list(wish, id, false)
    this.step.onUndo(() => this.list(wish, id, true))
  }

  private list(wish: Wish, id: string, listed: boolean): void {
    const ids = this.index.get(indexKey(wish)) ?? new Set()
    if (listed) this.index.set(indexKey(wish), ids.add(id))
    else if (ids.delete(id) && ids.size === 0) this.index.delete(indexKey(wish))
  }
}

function indexKey({ about, version }: Wish): string {
  return `${version}:${about}`
}
