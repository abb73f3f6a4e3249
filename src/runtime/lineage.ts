import { Fatal } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import { copyOfMessage } from '../operators/message-copy.js'
import { ORIGIN } from '../operators/step.js'
import { Origin } from './origin.js'

const TURN = Symbol('weir.turn')

/** A message's place among those of its key that left one source or operator. */
interface Turn {
  readonly lane: number
  readonly key: string
  readonly serial: number
}

let lanes = 0

/** Returns a function that numbers the messages leaving one place, so that a later reordering shows. */
export function turnGiver<M>(): (message: M) => M {
  const lane = lanes++
  let serial = 0
  return (message) => {
    const copy = copyOfMessage(message as Message)
    copy[TURN] = { lane, key: copy.key, serial: serial++ }
    return copy as M
  }
}

/** Returns a function that stops the job if a key's messages arrive in another order than they left. */
export function turnChecker(kind: string): (message: Message) => void {
  const latest = new Map<string, number>()
  return (message) => {
    const turn = (message as { [TURN]?: Turn })[TURN]
    if (!turn) return
    const lane = `${turn.lane}:${turn.key}`
    if (turn.serial < (latest.get(lane) ?? 0)) {
      throw new Fatal(
        `The messages of key ${JSON.stringify(turn.key)} reached ${kind}() out of order: an asynchronous RxJS ` +
          'operator before it, such as mergeMap, let one overtake another. Use enrich() or concatMap() there.',
      )
    }
    latest.set(lane, turn.serial)
  }
}

/**
 * Returns a function that gives each message reaching one operator an origin of its own, even when several
 * came of one record. In a `synchronous` pipeline those arrive one after another.
 */
export function siblingMarker<M extends Message>(synchronous: boolean): (message: M) => M {
  const seen = new Map<string, number>()
  let last: Origin | undefined
  let earlier = 0
  return (message) => {
    const known = Origin.of(message)
    const origin = known ?? Origin.unknown(message)
    if (synchronous && known) {
      earlier = known === last ? earlier + 1 : 0
      last = known
    } else {
      earlier = seen.get(origin.id) ?? 0
      seen.set(origin.id, earlier + 1)
    }
    return earlier === 0 ? message : { ...message, [ORIGIN]: origin.fork(String(earlier)) }
  }
}
