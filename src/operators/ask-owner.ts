import { backoffMs, callWithin } from '../base/calls.js'
import { BadRecord, messageOf } from '../base/errors.js'
import { Fifo } from '../base/fifo.js'
import { warnRarely } from '../base/log.js'
import type { Message } from '../declarations/message.js'
import type { Step, Timers } from './step.js'
import type { VersionGate } from './version-gate.js'

export type Answer<M> = M extends Message ? { readonly topic: M['topic']; readonly value: M['value'] } : never

/** Fetches the events that a key is missing from the service that owns them. */
export type AskOwner<M> = (question: {
  readonly key: string
  readonly missing: readonly number[]
  readonly signal: AbortSignal
}) => PromiseLike<readonly Answer<M>[]> | readonly Answer<M>[]

const MOST_MISSING = 1000
const CALLS_AT_ONCE = 16
const TIMEOUT_MS = 30_000
const FIRST_WAIT_MS = 250
/** After these, the owner is taken to be down, and a job that only waits for it counts as idle. */
const PROMPT_TRIES = 4

interface Inquiry {
  readonly key: string
  /** Parked versions whose deadline has passed. */
  overdue: number[]
  failures: number
}

/**
 * Asks about keys whose deadline has passed. A call that fails is retried for as long as it takes, so that an
 * outage dead-letters nothing. Nothing here is stored: after a restart the deadlines simply fire again.
 */
export class OwnerInquiries<M extends Message> {
  private readonly byKey = new Map<string, Inquiry>()
  private readonly queue = new Fifo<Inquiry>()
  private readonly retries: Timers
  private calls = 0

  constructor(
    private readonly step: Step<M>,
    private readonly gate: VersionGate<M>,
    private readonly ask: AskOwner<M>,
    private readonly abandon: (key: string, versions: readonly number[]) => void,
  ) {
    const busy = (key: string): boolean => (this.byKey.get(key)?.failures ?? 0) < PROMPT_TRIES
    this.retries = step.delays((key) => ({ key, run: () => this.enqueue(this.byKey.get(key)) }), busy)
  }

  open(key: string, versions: number[]): void {
    const known = this.byKey.get(key)
    if (known) return void (known.overdue = versions)
    const inquiry = { key, overdue: versions, failures: 0 }
    this.byKey.set(key, inquiry)
    this.enqueue(inquiry)
  }

  private enqueue(inquiry: Inquiry | undefined): void {
    if (inquiry) this.queue.push(inquiry)
    while (this.calls < CALLS_AT_ONCE && this.queue.size > 0) this.call(this.queue.shift()!)
  }

  private call(inquiry: Inquiry): void {
    const { step } = this
    const { key, overdue } = inquiry
    const missing = this.gate.missingBefore(key, overdue.at(-1)!, MOST_MISSING)
    if (missing.length === 0) return void this.byKey.delete(key)
    this.calls++
    const answer = callWithin(TIMEOUT_MS, step.signal, async (signal) =>
      listed<M>(await this.ask({ key, missing, signal })),
    )
    step.background(answer, (outcome) => {
      this.calls--
      if (outcome.status === 'fulfilled') this.accept(inquiry, overdue, outcome.value)
      else this.retry(inquiry, outcome.reason)
      this.enqueue(undefined)
    })
  }

  private retry(inquiry: Inquiry, error: unknown): void {
    const { key } = inquiry
    this.retries.set(key, this.step.now + backoffMs(FIRST_WAIT_MS, ++inquiry.failures))
    warnRarely(
      `onDeadline failed for key ${JSON.stringify(key)}, and will be retried: ${messageOf(error)}`,
      'onDeadline',
    )
  }

  private accept(inquiry: Inquiry, asked: number[], answers: readonly Answer<M>[]): void {
    const { step, gate } = this
    const { key } = inquiry
    this.byKey.delete(key)
    for (const answer of answers) {
      let message: M | undefined
      step.schedule({
        key,
        run: () => {
          const waiting = gate.parking.peek(key, asked.at(-1)!)
          if (waiting) gate.admit((message = step.fabricate(step.open(waiting), answer.topic, answer.value)))
        },
        giveUp: (error) => {
          if (message) return step.deadLetter(step.hold(message), key, error)
          gate.parking.abandon(
            key,
            asked,
            () => `onDeadline gave an event that cannot be used: ${messageOf(error)}`,
          )
        },
      })
    }
    step.schedule({
      key,
      run: () => {
        this.abandon(key, asked)
        // More deadlines passed during the call.
        if (inquiry.overdue !== asked) this.open(key, inquiry.overdue)
      },
    })
  }
}

function listed<M>(answers: unknown): readonly Answer<M>[] {
  if (Array.isArray(answers)) return answers as Answer<M>[]
  throw new BadRecord('it must return a list of { topic, value }, or [] if there is nothing to add')
}
