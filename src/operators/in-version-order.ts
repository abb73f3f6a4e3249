import type { MonoTypeOperatorFunction } from 'rxjs'
import { messageOf } from '../base/errors.js'
import { checkOptions, optionalDuration, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { checkOnDeadline, Inquiries, type Answer, type AskOwner, type Question } from './ask-owner.js'
import { operator } from './operator.js'
import type { Step, Unit } from './step.js'
import { VersionGate } from './version-gate.js'

/** The most versions that the owner is asked for at once. */
const MOST_MISSING = 1000

export interface InVersionOrderOptions<M extends Message> {
  /** How long an early message waits for the versions before it. */
  readonly deadline: Duration
  /** What happens then: `'deadLetter'` (default), `'skip'` over the gap, or a function that fetches them. */
  readonly onDeadline?: 'deadLetter' | 'skip' | AskOwner<M>
  /** Default: 1. */
  readonly firstVersion?: number
  /** Forgets a key that has passed nothing for this long, and has nothing parked. Default: never. */
  readonly expireAfter?: Duration
  /** Needed for a second `inVersionOrder` in one job. */
  readonly name?: string
}

/** Emits each key's versions 1, 2, 3… across topics. Parks early ones; drops stale ones and repeats. */
export function inVersionOrder<M extends Message>(
  options: InVersionOrderOptions<NoInfer<M>>,
): MonoTypeOperatorFunction<M> {
  const where = 'inVersionOrder()'
  checkOptions(where, options, ['deadline', 'onDeadline', 'firstVersion', 'expireAfter', 'name'])
  const { deadline, onDeadline = 'deadLetter', name = 'order' } = options
  checkOnDeadline(where, onDeadline)
  const settings = {
    deadline,
    deadlineMs: parseDuration(`deadline of ${where}`, deadline),
    firstVersion: wholeNumber(`firstVersion of ${where}`, options.firstVersion ?? 1, 0),
    expireAfterMs: optionalDuration(`expireAfter of ${where}`, options.expireAfter),
  }

  return operator<M, M>({ kind: 'inVersionOrder', name, anyOrder: true, needsEveryVersion: true }, (step) => {
    const gate: VersionGate<M> = new VersionGate(step, settings, (key, versions) => {
      if (inquiries) inquiries.open(key)
      else if (onDeadline === 'skip') gate.skipTo(key, versions.at(-1)!)
      else gate.abandon(key, versions)
    })
    const inquiries =
      typeof onDeadline === 'function' &&
      new Inquiries(step, onDeadline, (key) => questionOf(step, gate, key))
    return (message) => gate.admit(message)
  })
}

function questionOf<M extends Message>(
  step: Step<M>,
  gate: VersionGate<M>,
  key: string,
): Question<M> | undefined {
  const overdue = gate.parking.overdueSlots(key)
  const last = overdue.at(-1) ?? -Infinity
  const missing = gate.missingBefore(key, last, MOST_MISSING)
  const admission = ({ topic, value }: Answer<M>): Unit => {
    let message: M | undefined
    return {
      key,
      run() {
        const waiting = gate.parking.peek(key, last)
        if (waiting) gate.admit((message = step.fabricate(step.open(waiting), topic, value)))
      },
      giveUp(error) {
        if (message) step.deadLetter(step.hold(message), key, error)
        else
          gate.parking.abandon(
            key,
            overdue,
            () => `onDeadline gave an event that cannot be used: ${messageOf(error)}`,
          )
      },
    }
  }
  const answered = (answers: readonly Answer<M>[]): void => {
    for (const answer of answers) step.schedule(admission(answer))
    step.schedule({ key, run: () => gate.abandon(key, overdue) })
  }
  return missing.length > 0 ? { key, missing, answered } : undefined
}
