/** A call that got no answer in time. */
class CallTimeout extends Error {
  override readonly name = 'TimeoutError'
}

export interface Signalled {
  /** Aborts when the call is given up. */
  readonly signal: AbortSignal
  /** Tells the latest listener of the same, at a fraction of a signal's cost. */
  onAbort(listener: () => void): void
}

/** Something to call, which is told once how the call ended. */
export interface Callee<T> {
  call(call: Signalled): T | PromiseLike<T>
  resolved(result: T): void
  rejected(error: unknown): void
}

class Call implements Signalled {
  /** Its neighbours among the open calls. One that has ended is its own neighbour. */
  before: Call = this
  after: Call = this
  private controller: AbortController | undefined = undefined
  private reason: Error | undefined = undefined
  private listener: (() => void) | undefined = undefined

  constructor(
    readonly callee: Omit<Callee<unknown>, 'call'>,
    readonly dueAt: number,
  ) {}

  /** Made on demand, as that costs more than many calls do. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController()
    if (this.reason) this.controller.abort(this.reason)
    return this.controller.signal
  }

  onAbort(listener: () => void): void {
    if (this.reason) listener()
    else this.listener = listener
  }

  giveUp(reason: Error): void {
    this.controller?.abort(reason)
    this.listener?.()
    this.callee.rejected((this.reason = reason))
  }
}

/** Makes calls that are given up after `timeoutMs`, or when `stop` aborts. */
export class Calls {
  inFlight = 0
  /** Heads a ring of the open calls. The oldest comes first, so one timer does for all. */
  private readonly open = new Call({ resolved() {}, rejected() {} }, Infinity)
  /** A client that batches gives many calls one promise, which need be watched only once. */
  private shared: { readonly promise: Promise<unknown>; readonly calls: Call[] } | undefined = undefined
  private timer: NodeJS.Timeout | undefined = undefined

  constructor(
    private readonly timeoutMs: number,
    stop: AbortSignal,
  ) {
    stop.addEventListener('abort', () => this.giveUpUntil(Infinity, () => new Error('the task has stopped')))
  }

  start<T>(callee: Callee<T>): void {
    const { open } = this
    const call = new Call(callee, performance.now() + this.timeoutMs)
    call.before = open.before
    call.after = open
    open.before = open.before.after = call
    this.inFlight++
    if (!this.timer) this.checkIn(this.timeoutMs)
    const promise = settled(callee, call)
    if (promise === this.shared?.promise) this.shared.calls.push(call)
    else this.watch(promise, [call])
  }

  make<T>(call: Callee<T>['call']): Promise<T> {
    return new Promise((resolved, rejected) => this.start({ call, resolved, rejected }))
  }

  private watch(promise: Promise<unknown>, calls: Call[]): void {
    const ended = (how: 'resolved' | 'rejected', outcome: unknown): void => {
      if (this.shared?.calls === calls) this.shared = undefined
      for (const call of calls) if (this.close(call)) call.callee[how](outcome)
    }
    this.shared = { promise, calls }
    promise.then(
      (result) => ended('resolved', result),
      (error: unknown) => ended('rejected', error),
    )
  }

  /** Returns false if it was closed already. */
  private close(call: Call): boolean {
    if (call.after === call) return false
    call.before.after = call.after
    call.after.before = call.before
    call.before = call.after = call
    this.inFlight--
    return true
  }

  private checkIn(ms: number): void {
    // Whatever waits for a call keeps the process alive, if it should be.
    this.timer = setTimeout(() => {
      this.giveUpUntil(performance.now(), () => new CallTimeout(`no answer within ${this.timeoutMs} ms`))
      this.timer = undefined
      if (this.inFlight > 0) this.checkIn(this.open.after.dueAt - performance.now())
    }, Math.ceil(ms)).unref()
  }

  private giveUpUntil(time: number, reason: () => Error): void {
    for (let call; this.inFlight > 0 && (call = this.open.after).dueAt <= time;) {
      this.close(call)
      call.giveUp(reason())
    }
  }
}

function settled<T>(callee: Callee<T>, call: Call): Promise<T> {
  try {
    return Promise.resolve(callee.call(call))
  } catch (error) {
    // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- whatever the user threw
    return Promise.reject(error)
  }
}

/** The wait after the given number of failures: doubling from `firstMs`, up to 30 s. */
export function backoffMs(firstMs: number, failures: number): number {
  return Math.min(firstMs * 2 ** Math.min(failures - 1, 32), Math.max(firstMs, 30_000))
}
