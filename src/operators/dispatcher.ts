import { Outage } from '../base/errors.js'
import { Fifo } from '../base/fifo.js'

/** First tries that fail, with no later call succeeding, before the service is taken to be down. */
const OUTAGE_AFTER = 10
const UNREACHABLE = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH'])
/** A timer fires a little late. Under a rate, this much of the lost time is made up. */
const CATCH_UP_MS = 20

/** A call that waits for its turn. */
export interface Dispatch {
  clock(): number
  /** If it gives false, it must see to it that `pump` is called when it could give true. */
  mayStart(): boolean
  wakeAt(time: number): void
  /** Must end with a call of `ended`. */
  start(turn: number): void
}

/** Starts one operator's calls, for all the tasks of a thread, within its limits; and tells an outage from bad luck. */
export class Dispatcher {
  private readonly waiting = new Fifo<Dispatch>()
  private inFlight = 0
  private nextStart = -Infinity
  private turns = 0
  /** The latest call to have succeeded, and the first tries that began after it and failed. */
  private succeeded = -1
  private suspects: number[] = []

  constructor(
    private readonly concurrency: number,
    private readonly gapMs: number,
  ) {}

  submit(dispatch: Dispatch): void {
    this.waiting.push(dispatch)
    this.pump()
  }

  pump(): void {
    for (let next; this.inFlight < this.concurrency && (next = this.waiting.peek())?.mayStart();) {
      if (this.gapMs > 0) {
        const now = next.clock()
        if (now < this.nextStart) return next.wakeAt(Math.ceil(this.nextStart))
        this.nextStart = (now - this.nextStart > CATCH_UP_MS ? now : this.nextStart) + this.gapMs
      }
      this.inFlight++
      this.waiting.shift()!.start(this.turns++)
    }
  }

  ended(turn: number, succeeded: boolean, firstTry: boolean): void {
    this.inFlight--
    if (turn > this.succeeded && succeeded) {
      this.succeeded = turn
      if (this.suspects.length > 0) this.suspects = this.suspects.filter((suspect) => suspect > turn)
    } else if (turn > this.succeeded && firstTry && this.suspects.length < OUTAGE_AFTER) {
      this.suspects.push(turn)
    }
    this.pump()
  }

  /** Whether this failure is the service's, and should not be held against the message. */
  isOutage(error: unknown): boolean {
    return this.suspects.length >= OUTAGE_AFTER || error instanceof Outage || isUnreachable(error)
  }
}

function isUnreachable(error: unknown, depth = 0): boolean {
  const { code, cause } = (error ?? {}) as { code?: string; cause?: unknown }
  return UNREACHABLE.has(code ?? '') || (cause !== undefined && depth < 4 && isUnreachable(cause, depth + 1))
}
