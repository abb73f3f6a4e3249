import { holdsPages, pageFormat } from '../operators/call-page.js'
import { keysOf } from '../operators/slots.js'
import type { Format } from '../operators/step.js'
import { ByteWriter } from '../records/byte-writer.js'
import { ENVELOPE } from '../runtime/envelope.js'
import type { Origin } from '../runtime/origin.js'
import { PARCEL } from '../runtime/parcel.js'
import { RETRY_STORE } from '../runtime/retries.js'
import type { Space, State } from '../state/state.js'
import { OwnStore } from '../state/store.js'

export const PAGE = pageFormat(ENVELOPE)

/** One stored value that holds messages. */
export interface Holder {
  readonly space: Space
  readonly key: string
  /** Where its messages go on. */
  readonly entry: string
  readonly origins: readonly Origin[]
  /** For one that may hold several: what to store in its place, to keep only some. */
  keeping?(keep: (origin: Origin) => boolean): Buffer
}

/** What holds the messages in a state that are parked, queued or waiting for a retry. */
export function* holdersIn(state: State): Generator<Holder> {
  for (const space of state.spaces) {
    if (space.name === RETRY_STORE) {
      for (const [key, { envelope, entry }] of entriesOf(state, space, PARCEL))
        yield { space, key, entry, origins: [envelope.origin] }
    } else if (holdsPages(space.name)) {
      for (const [key, page] of entriesOf(state, space, PAGE)) {
        const keeping = (keep: (origin: Origin) => boolean): Buffer => {
          const value = new ByteWriter()
          value.varint(PAGE.version)
          PAGE.write(
            value,
            page.filter(({ held }) => keep(held.origin)),
          )
          return value.written()
        }
        yield { space, key, entry: space.name, origins: page.map(({ held }) => held.origin), keeping }
      }
    } else if (/\/(parked|queue)$/.test(space.name)) {
      // Every value in these starts with its message.
      for (const [key, { origin }] of entriesOf(state, space, ENVELOPE))
        yield { space, key, entry: space.name, origins: [origin] }
    }
  }
}

export function* entriesOf<Value>(
  state: State,
  space: Space,
  format: Format<Value>,
): Generator<[string, Value]> {
  const store = new OwnStore(state, space.name, format, Infinity, { now: 0 })
  for (const key of keysOf(store)) yield [key, store.get(key)!]
}
