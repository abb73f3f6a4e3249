import { fork } from 'node:child_process'
import { once } from 'node:events'
import { log } from '../base/log.js'
import { CODE_FOLDER } from '../base/package-files.js'
import type { Answer, Args, Call, Order, Reply } from './backend/messages.js'

const EXIT_MS = 5000

export interface Sources {
  /** The project's files that have changed since the last call. */
  changes(retry: boolean): readonly string[]
}

/**
 * The project's code runs in a process of its own, which is replaced when a file changes: Node cannot unload a
 * module. It also keeps a long read, or a file that crashes, from taking the server with it.
 */
export class Backends {
  private current: Backend | undefined
  /** By job and region. A second command would fence the first. */
  private readonly acting = new Map<string, Promise<Answer>>()

  constructor(private readonly sources: Sources) {}

  read(name: string, args: Args, signal?: AbortSignal): Promise<Answer> {
    return this.fresh().call({ kind: 'read', name, args }, signal)
  }

  /** It runs to its end, even if whoever asked has gone. */
  async act(name: string, args: Args): Promise<Answer> {
    const target = JSON.stringify([args.job, args.region])
    if (this.acting.has(target))
      return { kind: 'refused', error: 'Another change to this job is under way. Wait for it to end.' }
    const answer = this.fresh().call({ kind: 'act', name, args })
    this.acting.set(target, answer)
    return answer.finally(() => this.acting.delete(target))
  }

  async close(): Promise<void> {
    if (this.acting.size > 0) log.info('waiting for a change that is under way; signal again to quit at once')
    await Promise.all(this.acting.values())
    await this.current?.end()
  }

  private fresh(): Backend {
    if (this.changed() || !this.current?.alive) {
      this.current?.retire()
      this.current = new Backend()
    }
    return this.current
  }

  private changed(): boolean {
    try {
      return this.sources.changes(true).length > 0
    } catch {
      // A build or a checkout may take a folder away for a moment. Loading the project says what is wrong.
      return true
    }
  }
}

class Backend {
  private readonly child = fork(new URL('console/backend/main.js', CODE_FOLDER), {
    stdio: ['ignore', 2, 2, 'ipc'],
    env: { ...process.env, WEIR_CONSOLE_TOKEN: undefined },
  })
  private readonly calls = new Map<number, (answer: Answer) => void>()
  private readonly ended: Promise<unknown>
  private lastId = 0
  private retired = false

  constructor() {
    this.child.on('message', ({ id, answer }: Reply) => this.calls.get(id)?.(answer))
    this.ended = once(this.child, 'exit')
      .catch(() => {})
      .then(() => {
        const error =
          "The process that loads the project has ended. See the console's terminal, and try again."
        for (const settle of this.calls.values()) settle({ kind: 'internal', error })
      })
  }

  get alive(): boolean {
    return this.child.connected
  }

  call(call: Call, signal?: AbortSignal): Promise<Answer> {
    const id = ++this.lastId
    return new Promise((resolve) => {
      const cancel = (): void => this.send({ id, cancel: true })
      signal?.addEventListener('abort', cancel)
      this.calls.set(id, (answer) => {
        signal?.removeEventListener('abort', cancel)
        this.calls.delete(id)
        resolve(answer)
        if (this.retired) this.retire()
      })
      this.send({ id, ...call })
    })
  }

  /** It ends once it has answered what it was asked. */
  retire(): void {
    this.retired = true
    if (this.calls.size === 0) void this.end()
  }

  async end(): Promise<void> {
    if (this.alive) this.child.disconnect()
    // A file of the project may be looping for ever.
    const timer = setTimeout(() => this.child.kill('SIGKILL'), EXIT_MS)
    await this.ended
    clearTimeout(timer)
  }

  private send(order: Order): void {
    // A failure means that it has ended, which answers every call.
    this.child.send(order, () => {})
  }
}
