import { backoffMs, Calls } from '../base/calls.js'
import { messageOf } from '../base/errors.js'
import { Fifo } from '../base/fifo.js'
import { warnRarely } from '../base/log.js'
import { badOption } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import type { Step, Timers } from './step.js'

export type Answer<M> = M extends Message ? { readonly topic: M['topic']; readonly value: M['value'] } : never

/** Fetches the events that a key is missing from the service that owns them. */
export type AskOwner<M> = (question: {
  readonly key: string
  readonly missing: readonly number[]
  readonly signal: AbortSignal
}) => PromiseLike<readonly Answer<M>[]> | readonly Answer<M>[]

export interface Question<M> {
  readonly key: string
  readonly missing: readonly number[]
  /** Called between units. */
  answered(answers: readonly Answer<M>[]): void
}

const CALLS_AT_ONCE = 16
const TIMEOUT_MS = 30_000
const FIRST_WAIT_MS = 250
/** After these, the owner is taken to be down, and a job that only waits for it counts as idle. */
const PROMPT_TRIES = 4

export function checkOnDeadline(where: string, policy: unknown): void {
  if (typeof policy === 'function' || policy === 'deadLetter' || policy === 'skip') return
  throw badOption(`onDeadline of ${where}`, `'deadLetter', 'skip' or a function`, policy)
}

/**
 * Asks about keys whose deadline has passed. A call that fails is retried for as long as it takes, so that an
 * outage dead-letters nothing. Nothing here is stored: after a restart the deadlines simply fire again.
 */
export class Inquiries<M extends Message> {
  private readonly byKey = new Map<string, { failures: number; again: boolean }>()
  private readonly queue = new Fifo<string>()
  private readonly retries: Timers
  private readonly calls: Calls

  /** `questionFor` gives undefined if there is no longer anything to ask. */
  constructor(
    private readonly step: Step<unknown>,
    private readonly ask: AskOwner<M>,
    private readonly questionFor: (key: string) => Question<M> | undefined,
  ) {
    const busy = (key: string): boolean => (this.byKey.get(key)?.failures ?? 0) < PROMPT_TRIES
    this.retries = step.delays((key) => ({ key, run: () => this.enqueue(key) }), busy)
    this.calls = new Calls(TIMEOUT_MS, step.signal)
  }

  open(key: string): void {
    const known = this.byKey.get(key)
    if (known) return void (known.again = true)
    this.byKey.set(key, { failures: 0, again: false })
    this.enqueue(key)
  }

  private enqueue(key: string): void {
    this.queue.push(key)
    this.step.setAside()
    this.step.later(() => this.callNext())
  }

  private callNext(): void {
    while (this.calls.inFlight < CALLS_AT_ONCE && this.queue.size > 0 && !this.step.ending)
      this.call(this.queue.shift()!)
  }

  private call(key: string): void {
    const { step } = this
    const inquiry = this.byKey.get(key)
    const question = inquiry && this.questionFor(key)
    if (!inquiry || !question) return void this.byKey.delete(key)
    const call = this.calls.make(async ({ signal }) =>
      listed<M>(await this.ask({ key: question.key, missing: question.missing, signal })),
    )
    step.background(call, (outcome) => {
      if (outcome.status === 'fulfilled') {
        this.byKey.delete(key)
        question.answered(outcome.value)
        if (inquiry.again) step.schedule({ key, run: () => this.open(key) })
      } else {
        this.retries.set(key, step.now + backoffMs(FIRST_WAIT_MS, ++inquiry.failures))
        const reason = messageOf(outcome.reason)
        warnRarely(
          `onDeadline failed for key ${JSON.stringify(key)}, and will be retried: ${reason}`,
          'onDeadline',
        )
      }
      this.callNext()
    })
  }
}

function listed<M>(answers: unknown): readonly Answer<M>[] {
  const isAnswer = (answer: unknown): boolean =>
    typeof (answer as { topic?: unknown } | null)?.topic === 'string'
  if (Array.isArray(answers) && answers.every(isAnswer)) return answers as Answer<M>[]
  throw new Error('it must return a list of { topic, value }, or [] if there is nothing to add')
}
