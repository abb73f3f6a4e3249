import { Outage } from '../base/errors.js'
import { Fifo } from '../base/fifo.js'
import type { CallLimit } from './call-limit.js'
import type { CallSettings } from './call-options.js'

/** First tries that fail, with no later call succeeding, before the service is taken to be down. */
const OUTAGE_AFTER = 10
const UNREACHABLE = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH'])
/** A timer fires a little late. Under a rate, this much of the lost time is made up. */
const CATCH_UP_MS = 20
/** A failure takes one call off an adaptive cap, so it settles where at most one call in nine fails. */
const GROWTH_PER_SUCCESS = 1 / 8
/** Between the calls that find out whether an outage is over, once an adaptive cap is down to one. */
const PROBE_GAP_MS = 250

/** The part of an operator that makes calls in one task. */
export interface Caller {
  clock(): number
  /** If it gives false, it must see to it that `pump` is called when it could give true. */
  mayStart(): boolean
  wakeAt(time: number): void
}

/** A call that waits for its turn. */
export interface Dispatch {
  readonly caller: Caller
  /** Returns whether a call was made, which must then end with `succeeded` or `failed`. */
  start(turn: number): boolean
}

/** Starts one operator's calls, for all the tasks of a thread, within its limits; and tells an outage from bad luck. */
export class Dispatcher {
  private readonly waiting = new Fifo<Dispatch>()
  private readonly most: number
  private readonly gapMs: number
  private cap: number
  private inFlight = 0
  private nextStart = -Infinity
  private heldUntil: number | undefined = undefined
  private turns = 0
  private pumping = false
  /** The latest call to have succeeded, and the first tries that began after it and failed. */
  private lastSuccess = -1
  private suspects: number[] = []

  /** `share` is the thread's part of the job's tasks. */
  constructor(
    private readonly settings: CallSettings,
    share: number,
    private readonly limit?: CallLimit,
  ) {
    this.cap = this.most = Math.max(1, Math.floor(settings.concurrency * share))
    this.gapMs = 1000 / (settings.rate * share)
  }

  enqueue(dispatch: Dispatch): void {
    this.waiting.push(dispatch)
  }

  /** Starts what may start. A call that is being started may enqueue more. */
  pump(): void {
    if (this.pumping) return
    this.pumping = true
    try {
      this.startCalls()
    } finally {
      this.pumping = false
    }
  }

  private startCalls(): void {
    for (let next; this.inFlight + 1 <= this.cap && (next = this.waiting.peek())?.caller.mayStart();) {
      if (this.limit?.hasRoom(this.pumpAgain) === false) return
      if ((this.gapMs > 0 || this.heldUntil !== undefined) && !this.takeTurn(next.caller)) return
      if (!this.waiting.shift()!.start(this.turns++)) continue
      this.inFlight++
      this.limit?.started()
    }
  }

  succeeded(turn: number): void {
    this.cap = Math.min(this.most, this.cap + GROWTH_PER_SUCCESS)
    if (turn > this.lastSuccess) {
      this.lastSuccess = turn
      if (this.suspects.length > 0) this.suspects = this.suspects.filter((suspect) => suspect > turn)
    }
    this.ended()
  }

  /**
   * Returns whether the failure is the service's, and should not be held against the message. `turnBefore` is that
   * of the message's last try, if it had one.
   */
  failed(turn: number, turnBefore: number | undefined, error: unknown, now: number): boolean {
    const { suspects, lastSuccess, settings } = this
    if (turn > lastSuccess && turnBefore === undefined && suspects.length < OUTAGE_AFTER) suspects.push(turn)
    const outage =
      suspects.length >= OUTAGE_AFTER ||
      error instanceof Outage ||
      isUnreachable(error) ||
      (lastSuccess < (turnBefore ?? turn) && settings.mayBeOutage(error))
    if (settings.adaptive) this.cap = Math.max(1, this.cap - 1)
    if (outage && settings.adaptive && this.cap === 1) this.holdUntil(now + PROBE_GAP_MS)
    if (error instanceof Outage && retryAfterMs(error) > 0) this.holdUntil(now + retryAfterMs(error))
    this.ended()
    return outage
  }

  private readonly pumpAgain = (): void => this.pump()

  private ended(): void {
    this.inFlight--
    this.limit?.ended()
    this.pump()
  }

  private holdUntil(time: number): void {
    this.heldUntil = Math.max(time, this.heldUntil ?? time)
  }

  private takeTurn(caller: Caller): boolean {
    const now = caller.clock()
    const allowedAt = Math.max(this.nextStart, this.heldUntil ?? -Infinity)
    if (now < allowedAt) {
      caller.wakeAt(Math.ceil(allowedAt))
      return false
    }
    this.heldUntil = undefined
    this.nextStart = (now - this.nextStart > CATCH_UP_MS ? now : this.nextStart) + this.gapMs
    return true
  }
}

/** The wait that a failed call has asked for, or 0. */
export function retryAfterMs(error: unknown): number {
  const asked = (error as { retryAfterMs?: unknown } | null | undefined)?.retryAfterMs
  return Number.isFinite(asked) ? (asked as number) : 0
}

function isUnreachable(error: unknown, depth = 0): boolean {
  const { code, cause } = (error ?? {}) as { code?: string; cause?: unknown }
  return UNREACHABLE.has(code ?? '') || (cause !== undefined && depth < 4 && isUnreachable(cause, depth + 1))
}
