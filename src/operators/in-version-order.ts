import type { MonoTypeOperatorFunction } from 'rxjs'
import { badOption, checkOptions, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { OwnerInquiries, type AskOwner } from './ask-owner.js'
import { operator } from './step.js'
import { VersionGate } from './version-gate.js'

export interface InVersionOrderOptions<M extends Message> {
  /** How long an early message waits for the versions before it. */
  readonly deadline: Duration
  /** What happens then: `'deadLetter'` (default), `'skip'` over the gap, or a function that fetches them. */
  readonly onDeadline?: 'deadLetter' | 'skip' | AskOwner<M>
  /** Default: 1. */
  readonly firstVersion?: number
  /** Needed for a second `inVersionOrder` in one job. */
  readonly name?: string
}

/** Emits each key's versions 1, 2, 3… across topics. Parks early ones; drops stale ones and repeats. */
export function inVersionOrder<M extends Message>(
  options: InVersionOrderOptions<NoInfer<M>>,
): MonoTypeOperatorFunction<M> {
  const kind = 'inVersionOrder'
  checkOptions(`${kind}()`, options, ['deadline', 'onDeadline', 'firstVersion', 'name'])
  const { deadline, onDeadline = 'deadLetter', name = 'order' } = options
  const deadlineMs = parseDuration(`deadline of ${kind}()`, deadline)
  const firstVersion = wholeNumber(`firstVersion of ${kind}()`, options.firstVersion ?? 1, 0)
  if (typeof onDeadline !== 'function' && onDeadline !== 'deadLetter' && onDeadline !== 'skip') {
    throw badOption(`onDeadline of ${kind}()`, `'deadLetter', 'skip' or a function`, onDeadline)
  }

  return operator<M, M>({ kind, name, anyOrder: true, needsEveryVersion: true }, (step) => {
    const gate: VersionGate<M> = new VersionGate(step, firstVersion, deadlineMs, (key, versions) => {
      if (inquiries) inquiries.open(key, versions)
      else if (onDeadline === 'skip') gate.skipTo(key, versions.at(-1)!)
      else abandon(key, versions)
    })
    const abandon = (key: string, versions: readonly number[]): void => {
      // Those before the first gap are about to be released.
      const [gap = Infinity] = gate.missingBefore(key, versions.at(-1)!, 1)
      const stuck = versions.filter((version) => version > gap)
      gate.parking.abandon(
        key,
        stuck,
        (version) => `version ${version} waited ${deadline} for version ${gap}`,
      )
    }
    const inquiries = typeof onDeadline === 'function' && new OwnerInquiries(step, gate, onDeadline, abandon)
    return (message) => gate.admit(message)
  })
}
