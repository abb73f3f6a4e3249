import type { MonoTypeOperatorFunction } from 'rxjs'
import type { Signalled } from '../base/calls.js'
import { checkFunction, checkOptions, flag } from '../base/options.js'
import type { Message } from '../declarations/message.js'
import { CALL_OPTIONS, callSettings, type CallOptions } from './call-options.js'
import { CallQueue } from './call-queue.js'
import { operator } from './operator.js'
import { ORIGIN, type Step } from './step.js'

export interface EffectCall {
  /** A UUID that is the same for every try, restart and replay of this message. */
  readonly idempotencyKey: string
  /** The message's own id. If it has none, or an earlier message came of the same record, the idempotency key. */
  readonly eventId: string
  /** Goes up with each message of a key, so that a receiver can refuse a late call from a former owner. */
  readonly sequence: number
  /** From 1. It starts again after a restart. */
  readonly attempt: number
  /** Aborts at the timeout, and when the task stops. */
  readonly signal: AbortSignal
  /** Calls the latest listener then, at a fraction of the signal's cost. */
  onAbort(listener: () => void): void
}

export interface EffectOptions extends CallOptions {
  /** Calls for what a rewind rereads even under `--no-resend`: for calls that do no harm twice. */
  readonly alwaysResend?: boolean
}

/** Writes to the outside once a message is committed, at least once, and then passes the message on. */
export function effect<M extends Message>(
  write: (message: M, call: EffectCall) => unknown,
  options: EffectOptions = {},
): MonoTypeOperatorFunction<M> {
  checkFunction('The first argument of effect()', write)
  checkOptions('effect()', options, [...CALL_OPTIONS, 'alwaysResend'])
  const settings = callSettings('effect()', options)
  const { name = 'effect' } = options
  const alwaysResend = flag('alwaysResend of effect()', options.alwaysResend)
  const sends = alwaysResend ? {} : { sends: `the calls of "${name}"` }
  return operator<M, M>({ kind: 'effect', name, ...sends }, (step) => {
    const isMuted = (message: M): boolean => !alwaysResend && step.isMuted(message)
    const queue = new CallQueue<M, unknown>(step, settings, {
      afterCommit: true,
      call: (message, call, serial, tries) =>
        isMuted(message) || write(message, new LazyCall(step, message, call, serial, tries)),
      finish: (message) => step.emit(message),
    })
    return (message) => {
      // One that needs no call waits for neither a commit nor the rate, but it may not overtake.
      if (!isMuted(message) || queue.holds(message.key)) return queue.add(message)
      step.count('muted')
      step.emit(message)
    }
  })
}

/** The key and the signal cost more than many calls do, so they are made when asked for. */
class LazyCall implements EffectCall {
  readonly #step: Step<unknown>
  readonly #message: Message
  readonly #call: Signalled

  constructor(
    step: Step<unknown>,
    message: Message,
    call: Signalled,
    readonly sequence: number,
    readonly attempt: number,
  ) {
    this.#step = step
    this.#message = message
    this.#call = call
  }

  get idempotencyKey(): string {
    return this.#step.idOf(this.#message)
  }

  get eventId(): string {
    const { id, [ORIGIN]: origin } = this.#message as Message & { [ORIGIN]?: { trail: string } }
    return id && !origin?.trail ? id : this.idempotencyKey
  }

  get signal(): AbortSignal {
    return this.#call.signal
  }

  onAbort(listener: () => void): void {
    this.#call.onAbort(listener)
  }
}
