import { SHARE_ENV, Worker } from 'node:worker_threads'
import { WeirError } from '../base/errors.js'
import type { WorkerApi } from './worker.js'

export interface Request {
  readonly id: number
  readonly method: keyof WorkerApi
  readonly args: unknown[]
}

export interface Reply {
  readonly id: number
  readonly result?: unknown
  readonly error?: {
    readonly message: string
    readonly stack: string | undefined
    readonly expected: boolean
  }
}

/** In `whereabouts`, for a thread that is not running a task. */
export const NOWHERE = -1

/** What calls to a thread reject with once it has been terminated. */
export class ThreadGone extends Error {}

/** The main thread's handle on a worker thread. */
export class Thread {
  /** The index of the job and the partition that the thread is running. */
  readonly whereabouts = new Int32Array(new SharedArrayBuffer(8)).fill(NOWHERE, 1)
  private readonly worker: Worker
  private readonly calls = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>()
  private nextId = 0
  private gone = false

  /** `crashed` hears of an error that nothing caught, such as a promise that a job left rejected. */
  constructor(crashed: (error: Error) => void) {
    this.worker = new Worker(new URL('./worker.js', import.meta.url), {
      workerData: this.whereabouts,
      env: SHARE_ENV,
    })
    this.worker.on('message', (reply: Reply) => this.settle(reply))
    this.worker.on('error', (error) => {
      this.abandon()
      crashed(error)
    })
    this.worker.on('exit', (code) => {
      if (!this.gone) crashed(new WeirError(`A job called process.exit(${code}).`))
      this.abandon()
    })
  }

  call<Method extends keyof WorkerApi>(
    method: Method,
    ...args: Parameters<WorkerApi[Method]>
  ): Promise<Awaited<ReturnType<WorkerApi[Method]>>> {
    if (this.gone) return Promise.reject(new ThreadGone())
    return new Promise((resolve, reject) => {
      const id = this.nextId++
      this.calls.set(id, { resolve, reject })
      this.worker.postMessage({ id, method, args } satisfies Request)
    })
  }

  async terminate(): Promise<void> {
    this.abandon()
    await this.worker.terminate()
  }

  private settle({ id, result, error }: Reply): void {
    const call = this.calls.get(id)
    this.calls.delete(id)
    if (!error) return call?.resolve(result)
    call?.reject(
      error.expected ? new WeirError(error.message) : Object.assign(new Error(error.message), error),
    )
  }

  private abandon(): void {
    this.gone = true
    for (const call of this.calls.values()) call.reject(new ThreadGone())
    this.calls.clear()
  }
}

/** For a call whose thread may have been replaced or have crashed, which is dealt with where it is noticed. */
export function unlessGone(error: unknown): undefined {
  if (!(error instanceof ThreadGone)) throw error
}
