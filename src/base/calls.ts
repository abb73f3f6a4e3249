/** Calls `call`, and rejects if it takes longer than `timeoutMs` or `stop` aborts. Its signal aborts then too. */
export function callWithin<T>(
  timeoutMs: number,
  stop: AbortSignal,
  call: (signal: AbortSignal) => T | PromiseLike<T>,
): Promise<T> {
  const controller = new AbortController()
  let timer: NodeJS.Timeout
  let onStop: () => void
  return new Promise<T>((resolve, reject) => {
    const abort = (reason: Error): void => {
      reject(reason)
      controller.abort(reason)
    }
    timer = setTimeout(() => abort(new Error(`no answer within ${timeoutMs} ms`)), timeoutMs)
    stop.addEventListener('abort', (onStop = () => abort(new Error('the task has stopped'))))
    Promise.resolve(call(controller.signal)).then(resolve, reject)
  }).finally(() => {
    clearTimeout(timer)
    stop.removeEventListener('abort', onStop)
  })
}

/** The wait after the given number of failures: doubling from `firstMs`, up to 30 s. */
export function backoffMs(firstMs: number, failures: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), Math.max(firstMs, 30_000))
}
