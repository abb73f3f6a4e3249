import { keysOf } from '../operators/slots.js'
import type { Format } from '../operators/step.js'
import { ENVELOPE } from '../runtime/envelope.js'
import type { Origin } from '../runtime/origin.js'
import { PARCEL } from '../runtime/parcel.js'
import { RETRY_STORE } from '../runtime/retries.js'
import type { Space, State } from '../state/state.js'
import { OwnStore } from '../state/store.js'

/** The messages in a state that are parked, queued or waiting for a retry. `entry` is where each goes on. */
export function* heldMessages(
  state: State,
): Generator<{ space: Space; key: string; origin: Origin; entry: string }> {
  for (const space of state.spaces) {
    if (space.name === RETRY_STORE) {
      for (const [key, { envelope, entry }] of entriesOf(state, space, PARCEL))
        yield { space, key, origin: envelope.origin, entry }
    } else if (/\/(parked|queue)$/.test(space.name)) {
      // Every value in these starts with its message.
      for (const [key, { origin }] of entriesOf(state, space, ENVELOPE))
        yield { space, key, origin, entry: space.name }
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
