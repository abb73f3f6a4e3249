import { SHARE_ENV, Worker } from 'node:worker_threads'
import { messageOf, Outage, WeirError } from '../base/errors.js'
import { CODE_FOLDER } from '../base/package-files.js'
import { userFrames } from '../base/stack.js'
import { noStatus, type HostStatus } from './host-status.js'
import type { WorkerApi } from './worker-main.js'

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
    readonly kind: 'outage' | 'expected' | 'unexpected'
  }
}

/** What a thread sends as it ends of its own accord. */
export interface LastWords {
  readonly exitStack: string
}

export interface Crash {
  /** Continues a sentence that starts with the job's name. */
  readonly text: string
  readonly stack: string
}

/** In `whereabouts`, for a thread that is not running a task. */
export const NOWHERE = -1

/** A quarter of Node's default, which is no faster and takes 40 MB more in each thread. */
const YOUNG_HEAP_MB = 24

/** What calls to a thread reject with once it has been terminated. */
export class ThreadGone extends Error {}

/** The main thread's handle on a worker thread. */
export class Thread {
  /** The index of the job and the partition that the thread is running. */
  readonly whereabouts = new Int32Array(new SharedArrayBuffer(8)).fill(NOWHERE, 1)
  /** What it last said of each job. */
  latest: ReadonlyMap<string, HostStatus> = new Map()
  private readonly worker: Worker
  private readonly calls = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>()
  private nextId = 0
  gone = false
  private exitStack = ''

  /** `crashed` hears of an error that nothing caught, such as a promise that a job left rejected. */
  constructor(crashed: (crash: Crash) => void) {
    this.worker = new Worker(new URL('runner/worker-main.js', CODE_FOLDER), {
      workerData: this.whereabouts,
      env: SHARE_ENV,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    })
    const crash = (what: string, stack = ''): void => {
      if (this.gone) return
      this.abandon()
      const [place] = userFrames(Object.assign(new Error(), { stack }))
      crashed({ text: place ? `${what}, ${place}.` : `${what}.`, stack })
    }
    this.worker.on('message', (message: Reply | LastWords) => {
      if ('exitStack' in message) this.exitStack = message.exitStack
      else this.settle(message)
    })
    this.worker.on('error', (error: unknown) =>
      crash(
        `ended its thread with an error that nothing caught: ${messageOf(error)}`,
        error instanceof Error ? error.stack : '',
      ),
    )
    this.worker.on('exit', (code) => crash(`called process.exit(${code})`, this.exitStack))
  }

  get id(): number {
    return this.worker.threadId
  }

  async refresh(): Promise<void> {
    const statuses = await this.call('statuses')
    if (!this.gone) this.latest = statuses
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
    const { kind, message, stack } = error
    if (kind === 'unexpected') call?.reject(Object.assign(new Error(message), { stack }))
    else call?.reject(kind === 'outage' ? new Outage(message) : new WeirError(message))
  }

  private abandon(): void {
    this.gone = true
    this.latest = new Map([...this.latest].map(([job, { figures }]) => [job, noStatus(figures)]))
    for (const call of this.calls.values()) call.reject(new ThreadGone())
    this.calls.clear()
  }
}

/** For a call whose thread may have been replaced or have crashed, which is dealt with where it is noticed. */
export function unlessGone(error: unknown): undefined {
  if (!(error instanceof ThreadGone)) throw error
}
