/** One call of a user's function. */
class Call {
  private controller: AbortController | undefined = undefined
  private reason: Error | undefined = undefined

  constructor(private readonly reject: (reason: Error) => void) {}

  /** Aborts when the call is given up. Made on demand, as that costs more than many calls do. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController()
    if (this.reason) this.controller.abort(this.reason)
    return this.controller.signal
  }

  giveUp(reason: Error): void {
    this.reject((this.reason = reason))
    this.controller?.abort(reason)
  }
}

/** Makes calls that reject after `timeoutMs`, or when `stop` aborts. */
export class Calls {
  private readonly open = new Set<Call>()

  constructor(
    private readonly timeoutMs: number,
    stop: AbortSignal,
  ) {
    stop.addEventListener('abort', () =>
      this.open.forEach((call) => call.giveUp(new Error('the task has stopped'))),
    )
  }

  get inFlight(): number {
    return this.open.size
  }

  make<T>(run: (call: { readonly signal: AbortSignal }) => T | PromiseLike<T>): Promise<T> {
    let call: Call
    let timer: NodeJS.Timeout
    return new Promise<T>((resolve, reject) => {
      this.open.add((call = new Call(reject)))
      // Whatever waits for the call keeps the process alive, if it should be.
      timer = setTimeout(
        () => call.giveUp(new Error(`no answer within ${this.timeoutMs} ms`)),
        this.timeoutMs,
      ).unref()
      Promise.resolve(run(call)).then(resolve, reject)
    }).finally(() => {
      clearTimeout(timer)
      this.open.delete(call)
    })
  }
}

/** The wait after the given number of failures: doubling from `firstMs`, up to 30 s. */
export function backoffMs(firstMs: number, failures: number): number {
  return Math.min(firstMs * 2 ** Math.min(failures - 1, 32), Math.max(firstMs, 30_000))
}
