import { backoffMs, Calls, type Signalled } from '../base/calls.js'
import { messageOf } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import type { Message } from '../declarations/message.js'
import { tracing } from '../tracing/index.js'
import { Attempt, type AttemptHost } from './attempt.js'
import type { CallSettings } from './call-options.js'
import { Dispatcher, retryAfterMs } from './dispatcher.js'
import { timeText } from './facts.js'
import { KeyQueues, type Place } from './key-queues.js'
import type { Held, Step, Timers, Unit } from './step.js'

/** A task takes no more input while an operator has this many messages unfinished. */
const MOST_QUEUED = 10_000
const OUTAGE_WAIT_MS = { least: 100, most: 10_000 }

export interface CallHandlers<M, Result> {
  /** Whether calls wait until their message is committed, and start only while the task is known to be ours. */
  readonly afterCommit: boolean
  call(message: M, call: Signalled, serial: number, tries: number): Result | PromiseLike<Result>
  finish(message: M, result: Result): void
}

/**
 * Calls a function for each message: keys in parallel, each key in order. What is unfinished is state, so a slow
 * key holds up neither commits nor other keys.
 */
export class CallQueue<M extends Message, Result> implements AttemptHost<M, Result> {
  private readonly queues: KeyQueues<Held<M>, Attempt<M, Result>>
  private readonly dispatcher: Dispatcher
  private readonly calls: Calls
  private readonly retries: Timers
  private readonly pacing: Timers
  /** The highest serial that may be called. */
  private callable: number
  private confirming = false
  /** Calls that have succeeded, and are passed on together. */
  private done: Attempt<M, Result>[] = []
  /** Tells the task that no call is in flight any more. */
  private rest: (() => void) | undefined = undefined

  constructor(
    private readonly step: Step<unknown>,
    private readonly settings: CallSettings,
    private readonly handlers: CallHandlers<M, Result>,
  ) {
    const queues = (this.queues = new KeyQueues(step, step.heldFormat<M>()))
    const most = Math.max(MOST_QUEUED, settings.concurrency * 2)
    const attemptFor = (key: string) => this.queues.first(key)?.work
    this.dispatcher = step.shared((share) => new Dispatcher(settings, share, step.callTerms.limit))
    this.calls = new Calls(settings.timeoutMs, step.signal)
    this.callable = handlers.afterCommit ? -1 : Infinity
    this.retries = step.delays(
      (key) => this.aside('', () => this.submit(attemptFor(key))),
      (key) => attemptFor(key)?.strikes === attemptFor(key)?.tries,
    )
    this.pacing = step.delays(
      () => this.aside('', () => this.dispatcher.pump()),
      () => false,
    )
    step.queues({
      get size() {
        return queues.size
      },
      get full() {
        return queues.size >= most
      },
      span: () => queues.span(),
    })
    step.explains((key) =>
      queues.stored(key).map(({ since, value: held }, ahead) => {
        const wait = ahead === 0 ? 'its call to succeed' : `its call, behind ${ahead} of the same key`
        const text = `A message has been waiting since ${timeText(since)} for ${wait}.`
        return { kind: 'call', text, details: { since, ahead }, held }
      }),
    )
    step.onRestored(() => {
      this.callable = Math.max(this.callable, queues.span()[1] - 1)
      const fronts = [...queues.keys()].map((key) => this.queues.first(key)!)
      if (fronts.length > 0) step.later(() => fronts.forEach((place) => this.begin(place)))
    })
  }

  holds(key: string): boolean {
    return this.queues.first(key) !== undefined
  }

  add(message: M): void {
    const { step } = this
    const place = this.queues.push(message.key, step.hold(message))
    step.setAside()
    // Not from within the unit, which may yet be undone.
    if (!this.handlers.afterCommit) return step.later(() => this.begin(place))
    step.afterCommit(() => {
      this.callable = place.serial
      this.begin(place)
    })
  }

  clock(): number {
    return this.step.clock()
  }

  wakeAt(time: number): void {
    this.step.later(() => this.pacing.set('', time))
  }

  mayStart(): boolean {
    const { step } = this
    if (step.ending || step.signal.aborted) return false
    if (!this.handlers.afterCommit || step.confirmed) return true
    if (this.confirming) return false
    this.confirming = true
    step.later(() =>
      step.afterCommit(() => {
        this.confirming = false
        this.dispatcher.pump()
      }),
    )
    return false
  }

  start(attempt: Attempt<M, Result>, turn: number): boolean {
    const { step } = this
    try {
      this.open(attempt)
    } catch {
      // Only a unit can wait for a schema, or fail as the job says it should.
      const { run } = this.aside(attempt.key, () => this.submit(attempt))
      const reopen = (): void => (this.open(attempt), run())
      step.later(() =>
        step.schedule({ key: attempt.key, run: reopen, giveUp: (error) => attempt.giveUp(error) }),
      )
      return false
    }
    attempt.tries++
    attempt.turnBefore = attempt.turn
    attempt.turn = turn
    if (!this.rest) step.background(new Promise<void>((resolve) => (this.rest = resolve)), () => {})
    this.calls.start(attempt)
    return true
  }

  call({ message, place, tries }: Attempt<M, Result>, call: Signalled): Result | PromiseLike<Result> {
    const { step, handlers } = this
    if (!tracing) return handlers.call(message!, call, place.serial, tries)
    const make = () => handlers.call(message!, call, place.serial, tries)
    return tracing.call(step.callTerms.job, step.name, message!, call.signal, make)
  }

  resolved(attempt: Attempt<M, Result>): void {
    const { step } = this
    if (this.done.push(attempt) === 1)
      step.later(() => this.done.splice(0).forEach((unit) => step.schedule(unit)))
    this.dispatcher.succeeded(attempt.turn!)
    this.restIfIdle()
  }

  rejected(attempt: Attempt<M, Result>, error: unknown): void {
    const outage = this.dispatcher.failed(attempt.turn!, attempt.turnBefore, error, this.clock())
    this.step.later(() => this.retryOrAbandon(attempt, error, outage))
    this.restIfIdle()
  }

  finish({ place, message, result }: Attempt<M, Result>): void {
    if (!place.isFirst) return
    this.remove(place)
    this.step.count('called')
    this.handlers.finish(message!, result as Result)
  }

  abandon(place: Place<Attempt<M, Result>>, error: unknown): void {
    if (!place.isFirst) return
    const held = this.queues.valueAt(place)
    this.remove(place)
    this.step.deadLetter(held, place.key, error)
  }

  /** Sets a message going if it is its key's first, unless it is going already. */
  private begin(place: Place<Attempt<M, Result>>): void {
    if (place.isFirst && place.serial <= this.callable && !place.work)
      this.submit((place.work = new Attempt(this, place)))
  }

  private submit(attempt: Attempt<M, Result> | undefined): void {
    if (attempt) this.dispatcher.submit(attempt)
  }

  private open(attempt: Attempt<M, Result>): void {
    attempt.message ??= this.step.open(this.queues.valueAt(attempt.place))
  }

  private restIfIdle(): void {
    if (this.calls.inFlight > 0) return
    this.rest?.()
    this.rest = undefined
  }

  private retryOrAbandon(attempt: Attempt<M, Result>, error: unknown, outage: boolean): void {
    const { step, settings } = this
    const { key } = attempt
    let wait = backoffMs(settings.retry.delayMs, attempt.tries)
    if (outage) {
      warnRarely(
        `the calls of ${step.name} are failing, and wait for their service: ${messageOf(error)}`,
        step.name,
        step.callTerms.job,
      )
      wait = Math.min(Math.max(wait, OUTAGE_WAIT_MS.least), OUTAGE_WAIT_MS.most)
    } else if (++attempt.strikes >= settings.retry.attempts) {
      step.failed(key, error)
      return step.schedule({ key, run: () => attempt.giveUp(error) })
    }
    if (settings.adaptive) wait *= 0.5 + Math.random() / 2
    this.retries.set(key, step.now + Math.ceil(Math.max(wait, retryAfterMs(error))))
  }

  private remove(place: Place<Attempt<M, Result>>): void {
    const { next } = place
    this.queues.shift(place)
    if (next) this.step.later(() => this.begin(next))
  }

  /** A unit that only gets calls moving. */
  private aside(key: string, callback: () => void): Pick<Unit, 'key'> & { run: () => void } {
    return {
      key,
      run: () => {
        this.step.setAside()
        this.step.later(callback)
      },
    }
  }
}
