import type { Callee, Signalled } from '../base/calls.js'
import type { Page } from './call-page.js'
import type { Caller, Dispatch } from './dispatcher.js'
import type { Held, Unit } from './step.js'

/** What an attempt needs of its queue. */
export interface AttemptHost<M, Result> extends Caller {
  start(attempt: Attempt<M, Result>, turn: number): boolean
  call(attempt: Attempt<M, Result>, call: Signalled): Result | PromiseLike<Result>
  resolved(attempt: Attempt<M, Result>): void
  rejected(attempt: Attempt<M, Result>, error: unknown): void
  finish(attempt: Attempt<M, Result>): void
  abandon(attempt: Attempt<M, Result>, error: unknown): void
}

/**
 * The call for one message, through all its tries. One object waits for a turn, is called and is the
 * unit that passes the message on, as closures for each would keep the garbage collector busy.
 */
export class Attempt<M, Result> implements Dispatch, Callee<Result>, Unit {
  /** Read from the state for each try, so that a long wait takes little memory. */
  message: M | undefined = undefined
  result: Result | undefined = undefined
  tries = 0
  /** Those that were not put down to an outage. */
  strikes = 0
  /** The dispatcher's numbers for this try and the one before. */
  turn: number | undefined = undefined
  turnBefore: number | undefined = undefined
  /** The line of its key's messages. Only the first is called, and knows the last. */
  next: Attempt<M, Result> | undefined = undefined
  last: Attempt<M, Result> = this

  constructor(
    readonly caller: AttemptHost<M, Result>,
    readonly page: Page<Held<M>>,
    readonly serial: number,
    readonly key: string,
  ) {}

  get isUnfinished(): boolean {
    return this.page.isUnfinished(this.serial)
  }

  start(turn: number): boolean {
    return this.caller.start(this, turn)
  }

  call(call: Signalled): Result | PromiseLike<Result> {
    return this.caller.call(this, call)
  }

  resolved(result: Result): void {
    this.result = result
    this.caller.resolved(this)
  }

  rejected(error: unknown): void {
    this.message = undefined
    this.page.unload()
    this.caller.rejected(this, error)
  }

  run(): void {
    this.caller.finish(this)
  }

  giveUp(error: unknown): void {
    this.caller.abandon(this, error)
  }
}
