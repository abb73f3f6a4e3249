import { backoffMs, Calls, type Signalled } from '../base/calls.js'
import { messageOf } from '../base/errors.js'
import { KeyMap } from '../base/key-map.js'
import { warnRarely } from '../base/log.js'
import type { Message } from '../declarations/message.js'
import { tracing } from '../tracing/index.js'
import { Attempt, type AttemptHost } from './attempt.js'
import { CallLog } from './call-log.js'
import type { CallSettings } from './call-options.js'
import { Dispatcher, retryAfterMs } from './dispatcher.js'
import { timeText } from './facts.js'
import type { Step, Timers, Unit } from './step.js'

/** A task takes no more input while an operator has this many messages unfinished. */
const MOST_QUEUED = 10_000
const MOST_LOTS = 200
/** Lots all get in line at once, so only their number shows a backlog. */
const BACKLOG_LOTS = 10
const OUTAGE_WAIT_MS = { least: 100, most: 10_000 }

export interface CallHandlers<M, Result> {
  /** Whether calls wait until their message is committed, and start only while the task is known to be ours. */
  readonly afterCommit: boolean
  /** Whether each message stands for many, so that few may wait and no call needs haste. */
  readonly inLots?: boolean
  call(message: M, call: Signalled, serial: number, tries: number): Result | PromiseLike<Result>
  finish(message: M, result: Result): void
}

/**
 * Calls a function for each message: keys in parallel, each key in order. What is unfinished is state, so a slow
 * key holds up neither commits nor other keys.
 */
export class CallQueue<M extends Message, Result> implements AttemptHost<M, Result> {
  private readonly log: CallLog<M>
  /** Of the messages taken from the log, each key's first. */
  private readonly firsts = new KeyMap<Attempt<M, Result>>()
  private readonly dispatcher: Dispatcher
  private readonly calls: Calls
  private readonly retries: Timers
  private readonly pacing: Timers
  /** When its turn comes, it is time to take more from the log. */
  private lastTaken: Attempt<M, Result> | undefined = undefined
  private confirming = false
  /** Calls that have succeeded, and are passed on together. */
  private done: Attempt<M, Result>[] = []
  /** Those that have been passed on or given up, unless that was undone. */
  private ended: Attempt<M, Result>[] = []
  /** Tells the task that no call is in flight any more. */
  private rest: (() => void) | undefined = undefined

  constructor(
    private readonly step: Step<unknown>,
    private readonly settings: CallSettings,
    private readonly handlers: CallHandlers<M, Result>,
  ) {
    const log = (this.log = new CallLog<M>(step, (release) => {
      const go = (): void => (release(), this.takeMore())
      // Not from within the unit, which may yet be undone.
      if (handlers.afterCommit) step.afterCommit(go)
      else step.later(go)
    }))
    const { inLots = false } = handlers
    const most = inLots ? MOST_LOTS : Math.max(MOST_QUEUED, settings.concurrency * 2)
    const attemptFor = (key: string) => this.firsts.get(key)
    const awaitsCommit = () => this.confirming || (handlers.afterCommit && !inLots && log.runsShort)
    this.dispatcher = step.shared((share) => new Dispatcher(settings, share, step.callTerms.limit))
    const calls = (this.calls = new Calls(settings.timeoutMs, step.signal))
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
        return log.size
      },
      get full() {
        return log.size >= most
      },
      get awaitsCommit() {
        return awaitsCommit()
      },
      get behind() {
        return log.hasReady || (inLots && log.size > BACKLOG_LOTS)
      },
      get calling() {
        return !inLots && calls.inFlight > 0
      },
      span: () => log.span(),
    })
    step.explains((key) =>
      log.stored(key).map(({ queuedAt: since, held }, ahead) => {
        const wait = ahead === 0 ? 'its call to succeed' : `its call, behind ${ahead} of the same key`
        const text = `A message has been waiting since ${timeText(since)} for ${wait}.`
        return { kind: 'call', text, details: { since, ahead }, held }
      }),
    )
    step.onRestored(() => log.hasReady && step.later(() => this.takeMore()))
  }

  holds(key: string): boolean {
    return this.log.holds(key)
  }

  /** The messages that wait behind a key's first and may be called, with their serials. */
  *behindFirst(key: string): Generator<[serial: number, message: M]> {
    for (let next = this.firsts.get(key)?.next; next; next = next.next)
      yield [next.serial, this.step.open(this.log.heldAt(next.page, next.serial))]
  }

  add(message: M): void {
    this.log.append(message.key, this.step.hold(message))
    this.step.setAside()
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
    if (attempt === this.lastTaken) this.takeNext()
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

  call({ message, serial, tries }: Attempt<M, Result>, call: Signalled): Result | PromiseLike<Result> {
    const { step, handlers } = this
    if (!tracing) return handlers.call(message!, call, serial, tries)
    const make = () => handlers.call(message!, call, serial, tries)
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

  finish(attempt: Attempt<M, Result>): void {
    if (!attempt.isUnfinished) return
    this.remove(attempt)
    this.step.count('called')
    this.handlers.finish(attempt.message!, attempt.result as Result)
  }

  abandon(attempt: Attempt<M, Result>, error: unknown): void {
    if (!attempt.isUnfinished) return
    const held = this.log.heldAt(attempt.page, attempt.serial)
    this.remove(attempt)
    this.step.deadLetter(held, attempt.key, error)
  }

  /** Takes pages until one has a message that is its key's first. The others get in line. */
  private takeMore(): void {
    const { log, firsts } = this
    for (let page; !this.lastTaken && (page = log.take());) {
      for (const { serial, key } of log.unfinishedIn(page)) {
        const attempt = new Attempt(this, page, serial, key)
        const first = firsts.get(key)
        if (first) first.last = first.last.next = attempt
        else {
          firsts.set(key, attempt)
          this.dispatcher.enqueue((this.lastTaken = attempt))
        }
      }
      if (!this.lastTaken) page.unload()
    }
    this.dispatcher.pump()
  }

  /** Called outside the task's own turn, which is where a failure to read its state has to be thrown. */
  private takeNext(): void {
    this.lastTaken = undefined
    try {
      this.takeMore()
    } catch (error) {
      this.step.later(() => {
        throw error
      })
    }
  }

  private submit(attempt: Attempt<M, Result> | undefined): void {
    if (!attempt) return
    this.dispatcher.enqueue(attempt)
    this.dispatcher.pump()
  }

  private open(attempt: Attempt<M, Result>): void {
    attempt.message ??= this.step.open(this.log.heldAt(attempt.page, attempt.serial))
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

  private remove(attempt: Attempt<M, Result>): void {
    this.log.finish(attempt.page, attempt.serial, attempt.key)
    if (this.ended.push(attempt) === 1) this.step.later(() => this.moveUp())
  }

  private moveUp(): void {
    const { firsts } = this
    for (const attempt of this.ended.splice(0)) {
      const { key, next, last } = attempt
      if (attempt.isUnfinished || firsts.get(key) !== attempt) continue
      if (!next) firsts.delete(key)
      else {
        next.last = last
        firsts.set(key, next)
        this.dispatcher.enqueue(next)
      }
    }
    this.dispatcher.pump()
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
