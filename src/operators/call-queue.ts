import { backoffMs, Calls } from '../base/calls.js'
import { messageOf } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import { badOption, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import { retryPolicy, type RetryOptions, type RetryPolicy } from '../declarations/job.js'
import type { Message } from '../declarations/message.js'
import { Dispatcher } from './dispatcher.js'
import { timeText } from './facts.js'
import { KeyQueues } from './key-queues.js'
import type { Held, Step, Timers } from './step.js'

/** A task takes no more input while an operator has this many messages unfinished. */
const MOST_QUEUED = 10_000
const LONGEST_OUTAGE_WAIT_MS = 10_000

export interface CallOptions {
  /** Calls in flight, in the whole job. Default: 16. */
  readonly concurrency?: number
  /** Calls a second, in the whole job. Default: no limit. */
  readonly rate?: number
  /** For each try. Default: `'10s'`. */
  readonly timeout?: Duration
  /** Default: 5 attempts, from 250 ms apart. Failures during an outage do not count. */
  readonly retry?: RetryOptions
  /** Needed for a second operator of the same kind in one job. */
  readonly name?: string
}

export const CALL_OPTIONS = ['concurrency', 'rate', 'timeout', 'retry', 'name']

export interface CallSettings {
  readonly concurrency: number
  readonly rate: number
  readonly timeoutMs: number
  readonly retry: RetryPolicy
}

export function callSettings(where: string, options: CallOptions): CallSettings {
  const { concurrency = 16, rate = Infinity, timeout = '10s' } = options
  if (typeof rate !== 'number' || !(rate > 0))
    throw badOption(`rate of ${where}`, 'a number of calls a second', rate)
  return {
    concurrency: wholeNumber(`concurrency of ${where}`, concurrency),
    rate,
    timeoutMs: parseDuration(`timeout of ${where}`, timeout),
    retry: retryPolicy(where, options.retry, { attempts: 5, delayMs: 250 }),
  }
}

/** The call for a key's first message, through all its tries. */
export interface Attempt<M> {
  readonly message: M
  readonly serial: number
  tries: number
  /** Those that were not put down to an outage. */
  strikes: number
}

export interface CallHandlers<M, Result> {
  /** Whether calls wait until their message is committed, and start only while the task is known to be ours. */
  readonly afterCommit: boolean
  call(attempt: Readonly<Attempt<M>>, call: { readonly signal: AbortSignal }): Result | PromiseLike<Result>
  finish(message: M, result: Result): void
}

/**
 * Calls a function for each message: keys in parallel, each key in order. What is unfinished is state, so a slow
 * key holds up neither commits nor other keys.
 */
export class CallQueue<M extends Message, Result> {
  private readonly queues: KeyQueues<Held<M>>
  private readonly attempts = new Map<string, Attempt<M>>()
  private readonly dispatcher: Dispatcher
  private readonly calls: Calls
  private readonly retries: Timers
  private readonly pacing: Timers
  /** The highest serial that may be called. */
  private callable: number
  private confirming = false

  constructor(
    private readonly step: Step<unknown>,
    private readonly settings: CallSettings,
    private readonly handlers: CallHandlers<M, Result>,
  ) {
    const { concurrency, rate, timeoutMs } = settings
    const queues = (this.queues = new KeyQueues(step, step.heldFormat<M>()))
    const most = Math.max(MOST_QUEUED, concurrency * 2)
    this.dispatcher = step.shared(
      (share) => new Dispatcher(Math.max(1, Math.floor(concurrency * share)), 1000 / (rate * share)),
    )
    this.calls = new Calls(timeoutMs, step.signal)
    this.callable = handlers.afterCommit ? -1 : Infinity
    this.retries = step.delays(
      (key) => this.aside(() => this.submit(key)),
      (key) => this.attempts.get(key)?.strikes === this.attempts.get(key)?.tries,
    )
    this.pacing = step.delays(
      () => this.aside(() => this.dispatcher.pump()),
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
      for (const key of queues.keys()) this.begin(key)
    })
  }

  holds(key: string): boolean {
    return this.queues.first(key) !== undefined
  }

  add(message: M): void {
    const { step } = this
    const { key } = message
    const serial = this.queues.push(key, step.hold(message))
    step.setAside()
    if (!this.handlers.afterCommit) return this.begin(key)
    step.afterCommit(() => {
      this.callable = serial
      this.begin(key)
    })
  }

  /** Sets the key's first message going, unless it is already. */
  private begin(key: string): void {
    const { step, queues, attempts } = this
    const serial = queues.first(key)?.serial
    const isDue = (): boolean => queues.first(key)?.serial === serial && attempts.get(key)?.serial !== serial
    if (serial === undefined || serial > this.callable || !isDue()) return
    step.schedule({
      key,
      run: () => {
        step.setAside()
        if (!isDue()) return
        attempts.set(key, { message: step.open(queues.peek(key)), serial, tries: 0, strikes: 0 })
        step.onUndo(() => attempts.delete(key))
        const attempt = attempts.get(key)
        // Not from within the unit, which may yet be undone.
        step.later(() => attempts.get(key) === attempt && this.submit(key))
      },
      giveUp: (error) => this.abandon(key, serial, error),
    })
  }

  private submit(key: string): void {
    const { step } = this
    const attempt = this.attempts.get(key)
    if (!attempt) return
    this.dispatcher.submit({
      clock: () => step.clock(),
      mayStart: () => this.mayStart(),
      wakeAt: (time) => step.later(() => this.pacing.set('', time)),
      start: (turn) => this.start(key, attempt, turn),
    })
  }

  private mayStart(): boolean {
    const { step } = this
    if (step.ending) return false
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

  private start(key: string, attempt: Attempt<M>, turn: number): void {
    const { dispatcher } = this
    const firstTry = ++attempt.tries === 1
    const call = this.calls.make((call) => this.handlers.call(attempt, call))
    call.then(
      () => dispatcher.ended(turn, true, firstTry),
      () => dispatcher.ended(turn, false, firstTry),
    )
    this.step.background(call, (outcome) => {
      if (outcome.status === 'fulfilled') this.succeeded(key, attempt, outcome.value)
      else this.failed(key, attempt, outcome.reason)
    })
  }

  private succeeded(key: string, { message, serial }: Attempt<M>, result: Result): void {
    const run = (): void => {
      if (!this.remove(key, serial)) return
      this.step.count('called')
      this.handlers.finish(message, result)
    }
    this.step.schedule({ key, run, giveUp: (error) => this.abandon(key, serial, error) })
  }

  private failed(key: string, attempt: Attempt<M>, error: unknown): void {
    const { step } = this
    const { attempts, delayMs } = this.settings.retry
    const wait = backoffMs(delayMs, attempt.tries)
    if (this.dispatcher.isOutage(error)) {
      warnRarely(
        `the calls of ${step.name} are failing, and wait for their service: ${messageOf(error)}`,
        step.name,
      )
      this.retries.set(key, step.now + Math.min(Math.max(wait, 100), LONGEST_OUTAGE_WAIT_MS))
    } else if (++attempt.strikes < attempts) {
      this.retries.set(key, step.now + wait)
    } else {
      step.failed(key, error)
      step.schedule({ key, run: () => this.abandon(key, attempt.serial, error) })
    }
  }

  private abandon(key: string, serial: number, error: unknown): void {
    const held = this.queues.first(key)?.serial === serial && this.queues.peek(key)
    if (held && this.remove(key, serial)) this.step.deadLetter(held, key, error)
  }

  private remove(key: string, serial: number): boolean {
    const { queues, attempts } = this
    if (queues.first(key)?.serial !== serial) return false
    const attempt = attempts.get(key)
    queues.shift(key)
    attempts.delete(key)
    if (attempt) this.step.onUndo(() => attempts.set(key, attempt))
    this.begin(key)
    return true
  }

  /** A unit that only gets calls moving. */
  private aside(callback: () => void): { key: string; run(): void } {
    return {
      key: '',
      run: () => {
        this.step.setAside()
        this.step.later(callback)
      },
    }
  }
}
