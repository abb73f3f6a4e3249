import type { MonoTypeOperatorFunction } from 'rxjs'
import type { Signalled } from '../base/calls.js'
import { BadRecord, messageOf, Outage } from '../base/errors.js'
import { checkFunction, checkOptions, wholeNumber } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { callSettings, type CallOptions } from './call-options.js'
import { CallQueue } from './call-queue.js'
import { operator } from './operator.js'
import type { Step } from './step.js'

export interface BulkEffectOptions extends Pick<CallOptions, 'concurrency' | 'rate' | 'timeout' | 'name'> {
  /** The most items in one call. Default: 500. */
  readonly size?: number
}

export type BulkWrite = (items: string[], call: Signalled) => unknown

/** In characters: the longest item, and what is stored together. A call takes no more once it has `call`. */
const LENGTH = { item: 2 ** 20, lot: 24 * 1024, call: 2 ** 20 }
/** All of a task's lots wait in one line, which keeps each key's items in order. */
const LINE = ''

/** Stores what each message gives with its commit, and then writes that to the outside, many items to a call. */
export function bulkEffect<M extends Message>(
  itemsOf: (message: M) => string | readonly string[],
  write: BulkWrite,
  options: BulkEffectOptions = {},
): MonoTypeOperatorFunction<M> {
  checkFunction('The first argument of bulkEffect()', itemsOf)
  checkFunction('The second argument of bulkEffect()', write)
  checkOptions('bulkEffect()', options, ['size', 'concurrency', 'rate', 'timeout', 'name'])
  const { name = 'bulkEffect', size = 500 } = options
  wholeNumber('size of bulkEffect()', size)
  const settings = callSettings('bulkEffect()', {
    ...options,
    retry: { attempts: Infinity },
    mayBeOutage: () => true,
  })
  return operator<M, M>({ kind: 'bulkEffect', name }, (step) => {
    const sender = new LotSender(size, write)
    const queue: CallQueue<Lot, void> = new CallQueue(step, settings, {
      afterCommit: true,
      inLots: true,
      call: (lot, call, serial) => sender.send(lot, serial, queue.behindFirst(LINE), call),
      finish() {},
    })
    const lots = new LotMaker(step, size, (lot) => queue.add(lot))
    return (message) => {
      lots.add(itemsOf(message))
      step.emit(message)
    }
  })
}

/** The items of many messages, as one message of the queue. One long string is far quicker to store than many. */
type Lot = Message<{ readonly text: string; readonly lengths: readonly number[] }>

class LotMaker {
  private items: string[] = []
  private length = 0
  private planned = false

  constructor(
    private readonly step: Step<unknown>,
    private readonly size: number,
    private readonly made: (lot: Lot) => void,
  ) {}

  add(given: unknown): void {
    const { step, items, length } = this
    const count = items.length
    step.onUndo(() => Object.assign(this, { items: items.slice(0, count), length }))
    if (Array.isArray(given)) for (const item of given) this.append(item)
    else this.append(given)
  }

  private append(item: unknown): void {
    if (typeof item !== 'string')
      throw new BadRecord(
        `bulkEffect() takes strings as items, but got ${item === null ? 'null' : typeof item}`,
      )
    if (item.length > LENGTH.item)
      throw new BadRecord(
        `an item of bulkEffect() has ${item.length} characters, and may have ${LENGTH.item}`,
      )
    if (this.items.length === this.size || this.length + item.length > LENGTH.lot) this.finishLot()
    this.items.push(item)
    this.length += item.length + 1
    if (this.planned) return
    this.planned = true
    this.step.beforeCommit(() => {
      this.planned = false
      this.finishLot()
    })
  }

  private finishLot(): void {
    if (this.items.length === 0) return
    // Stored, half a surrogate pair could come back as several characters.
    const text = this.items.join('').replace(/\p{Surrogate}/gu, '\ufffd')
    const value = { text, lengths: this.items.map(({ length }) => length) }
    this.items = []
    this.length = 0
    const place = { topic: '', partition: -1, offset: -1, timestamp: this.step.now }
    this.made({ key: LINE, value, version: undefined, id: undefined, headers: {}, ...place })
  }
}

class LotSender {
  /** Lots up to this serial went out with one before them. */
  private sentUpTo = -1

  constructor(
    private readonly size: number,
    private readonly write: BulkWrite,
  ) {}

  /** Small lots go together, or a slow service could take only one commit's items at a time. */
  async send(first: Lot, serial: number, behind: Iterable<[number, Lot]>, call: Signalled): Promise<void> {
    if (serial <= this.sentUpTo) return
    const items = addItems([], first)
    let { length } = first.value.text
    for (const [next, lot] of behind) {
      length += lot.value.text.length
      if (items.length + lot.value.lengths.length > this.size || length > LENGTH.call) break
      addItems(items, lot)
      serial = next
    }
    try {
      await this.write(items, call)
    } catch (error) {
      // No one message is to blame.
      throw error instanceof Outage ? error : new Outage(messageOf(error), { cause: error })
    }
    if (!call.signal.aborted) this.sentUpTo = serial
  }
}

function addItems(items: string[], { value: { text, lengths } }: Lot): string[] {
  let at = 0
  for (const length of lengths) items.push(text.slice(at, (at += length)))
  return items
}
