import { ByteReader } from '../records/byte-reader.js'
import { readText, writeText } from '../records/fields.js'
import type { Format } from './step.js'

/** The part of a store that holds pages. */
export const CALLS_PART = 'calls'
export const holdsPages = (store: string): boolean => store.endsWith(`/${CALLS_PART}`)
/** One for each bit of a page's `unfinished`. */
export const PAGE_MESSAGES = 32

/** A message that waits for its call. */
export interface Queued<Held> {
  /** Goes up with each message that the operator takes in this task, across restarts too. */
  readonly serial: number
  readonly key: string
  readonly queuedAt: number
  readonly held: Held
}

/** Messages with serials from `id` on. They are stored together, which is far less work than a record for each. */
export class Page<Held> {
  /** A bit for each message: as it stands, and as the state has it. */
  unfinished = 0
  saved = 0
  /** By serial, less `id`. Unset while they are only in the state. */
  messages: Queued<Held>[] | undefined = undefined
  bytes = 0
  taken = false

  constructor(readonly id: number) {}

  get oldest(): number {
    return this.id + 31 - Math.clz32(this.unfinished & -this.unfinished)
  }

  isUnfinished(serial: number): boolean {
    return (this.unfinished & (1 << (serial - this.id))) !== 0
  }

  flip(serial: number): void {
    this.unfinished ^= 1 << (serial - this.id)
  }

  /** Frees the messages' memory, if the state has them. */
  unload(): void {
    if (this.saved !== 0) this.messages = undefined
  }
}

export function pageFormat<Held>(format: Format<Held>): Format<Queued<Held>[]> {
  return {
    version: 1,
    write(out, page) {
      let lastSerial = 0
      let lastTime = 0
      for (const { serial, key, queuedAt, held } of page) {
        out.varint(serial - lastSerial)
        out.varint(queuedAt - lastTime)
        writeText(out, key)
        format.write(out, held)
        lastSerial = serial
        lastTime = queuedAt
      }
    },
    read(stored) {
      const reader = ByteReader.ofRest(stored)
      const page: Queued<Held>[] = []
      for (let serial = 0, queuedAt = 0; reader.position < reader.end;) {
        serial += reader.varint()
        queuedAt += reader.varint()
        page.push({ serial, key: readText(reader), queuedAt, held: format.read(reader) })
      }
      return page
    },
  }
}
