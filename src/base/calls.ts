/** A call that got no answer in time. */
class CallTimeout extends Error {
  override readonly name = 'TimeoutError'
}

export interface Signalled {
  /** Aborts when the call is given up. */
  readonly signal: AbortSignal
}

/** Something to call, which is told once how the call ended. */
export interface Callee<T> {
  call(call: Signalled): T | PromiseLike<T>
  resolved(result: T): void
  rejected(error: unknown): void
}

class Call implements Signalled {
  private controller: AbortController | undefined = undefined
  private reason: Error | undefined = undefined

  constructor(
    private readonly callee: Pick<Callee<unknown>, 'rejected'>,
    readonly dueAt: number,
  ) {}

  /** Made on demand, as that costs more than many calls do. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController()
    if (this.reason) this.controller.abort(this.reason)
    return this.controller.signal
  }

  giveUp(reason: Error): void {
    this.controller?.abort(reason)
    this.callee.rejected((this.reason = reason))
  }
}

/** Makes calls that are given up after `timeoutMs`, or when `stop` aborts. */
export class Calls {
  /** Oldest first, so one timer does for all. */
  private readonly open = new Set<Call>()
  private timer: NodeJS.Timeout | undefined = undefined

  constructor(
    private readonly timeoutMs: number,
    stop: AbortSignal,
  ) {
    stop.addEventListener('abort', () => this.giveUpUntil(Infinity, () => new Error('the task has stopped')))
  }

  get inFlight(): number {
    return this.open.size
  }

  start<T>(callee: Callee<T>): void {
    const { open } = this
    const call = new Call(callee, performance.now() + this.timeoutMs)
    open.add(call)
    if (!this.timer) this.checkIn(this.timeoutMs)
    settled(callee, call).then(
      (result) => open.delete(call) && callee.resolved(result),
      (error: unknown) => open.delete(call) && callee.rejected(error),
    )
  }

  make<T>(call: Callee<T>['call']): Promise<T> {
    return new Promise((resolved, rejected) => this.start({ call, resolved, rejected }))
  }

  private checkIn(ms: number): void {
    // Whatever waits for a call keeps the process alive, if it should be.
    this.timer = setTimeout(() => {
      this.giveUpUntil(performance.now(), () => new CallTimeout(`no answer within ${this.timeoutMs} ms`))
      const [oldest] = this.open
      this.timer = undefined
      if (oldest) this.checkIn(oldest.dueAt - performance.now())
    }, Math.ceil(ms)).unref()
  }

  private giveUpUntil(time: number, reason: () => Error): void {
    for (const call of this.open) {
      if (call.dueAt > time) return
      this.open.delete(call)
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
