import { createHash } from 'node:crypto'
import type { MonoTypeOperatorFunction } from 'rxjs'
import { checkFunction, checkOptions, parseDuration, type Duration } from '../base/options.js'
import { checkedKey } from '../declarations/keys.js'
import type { Message } from '../declarations/message.js'
import { expiring } from './expiry.js'
import { INTEGER, record, TEXT } from './formats.js'
import { operator } from './operator.js'
import { RoundTrips } from './round-trips.js'
import type { Step } from './step.js'

/** Longer ids are stored as their hash, to fit in a store's key beside the message's key. */
const LONGEST_ID = 60

export interface DedupeOptions<M> {
  /** How far apart in event time two messages can be and still count as one. */
  readonly within: Duration
  /** What makes messages the same, whatever their keys. Default: their id, within a key. */
  readonly by?: (message: M) => string | number
  /** Needed for a second `dedupe` in one job. */
  readonly name?: string
}

/** Drops repeats of an id. */
export function dedupe<M extends Message>(options: DedupeOptions<NoInfer<M>>): MonoTypeOperatorFunction<M> {
  checkOptions('dedupe()', options, ['within', 'by', 'name'])
  const { by, name = 'dedupe' } = options
  const withinMs = parseDuration('within of dedupe()', options.within)
  if (by !== undefined) checkFunction('by of dedupe()', by)
  return operator<M, M>({ kind: 'dedupe', name }, (step) =>
    by ? acrossKeys(step, withinMs, by) : withinKey(step, withinMs),
  )
}

function withinKey<M extends Message>(step: Step<M>, withinMs: number): (message: M) => void {
  const seenAt = expiring(step, step.store(INTEGER), withinMs)
  return (message) => {
    const { key, id, topic, timestamp } = message
    if (id === undefined) {
      const reason = `the record has no id. Name the field that holds it: topic('${topic}', …, { id: 'field' })`
      return step.deadLetter(step.hold(message), key, reason)
    }
    const short = id.length > LONGEST_ID ? createHash('sha256').update(id).digest('base64') : id
    const stored = `${key.length}:${key}${short}`
    if (Math.abs(timestamp - (seenAt.get(stored) ?? Infinity)) <= withinMs) return step.setAside('dropped')
    seenAt.put(stored, Math.floor(timestamp))
    step.emit(message)
  }
}

interface Sighting {
  readonly timestamp: number
  /** Which message it was. If that one is dead-lettered and redriven, it is no repeat of itself. */
  readonly messageId: string
}

const SIGHTING = record<Sighting>({ timestamp: INTEGER, messageId: TEXT })
const [REPEAT, FIRST] = [0, 1]

function acrossKeys<M extends Message>(
  step: Step<M>,
  withinMs: number,
  by: (message: M) => unknown,
): (message: M) => void {
  const seen = expiring(step, step.store(SIGHTING, 'by'), withinMs)
  const trips = new RoundTrips<M, Sighting, number>(step, {
    question: SIGHTING,
    answer: INTEGER,
    answerTo(id, sighting) {
      const first = seen.get(id)
      if (first && Math.abs(sighting.timestamp - first.timestamp) <= withinMs) {
        return first.messageId === sighting.messageId ? FIRST : REPEAT
      }
      seen.put(id, sighting)
      return FIRST
    },
    finish: (message, answer) => (answer === FIRST ? step.emit(message) : step.setAside('dropped')),
  })
  return (message) => {
    const id = checkedKey('the id that by() of dedupe() gives', by(message))
    trips.start(message, id, { timestamp: Math.floor(message.timestamp), messageId: step.idOf(message) })
  }
}
