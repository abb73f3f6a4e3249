import { setImmediate as nextTurn } from 'node:timers/promises'
import { Outage, WeirError } from '../base/errors.js'
import { Fifo } from '../base/fifo.js'
import type { Channel } from '../declarations/topic.js'
import type { Services } from '../project/services.js'
import { headersFrom } from '../runtime/outgoing.js'
import { startTracing } from '../tracing/index.js'
import { Courier, MARK_BYTES, UnknownOutcome, type Load } from './courier.js'
import type { Draft } from './drafts.js'
import type { Link } from './link.js'
import { isPassing, patiently, timedOut } from './patience.js'
import { checkFits, TRANSACTION_BYTES } from './publication.js'
import { Targets, type Target } from './targets.js'

const QUEUE_BYTES = 64 * 2 ** 20

/** Calls are coming faster than Kafka takes them. Nothing of this one was published. */
export class QueueFull extends WeirError {
  override readonly name = 'QueueFull'
}

interface Call {
  readonly channel: Channel
  readonly drafts: readonly Draft[]
  readonly bytes: number
  readonly deadline: number
  readonly resolve: () => void
  readonly reject: (error: unknown) => void
}

/** Commits calls in their order. Those that arrive during one transaction share the next. */
export class Publisher {
  private readonly queue = new Fifo<Call>()
  private readonly courier: Courier
  private readonly targets: Targets
  private readonly tracing = startTracing()
  private bytes = 0
  private draining = false

  constructor(
    private readonly link: Link,
    private readonly timeoutMs: number,
    createTopics: boolean,
  ) {
    this.courier = new Courier(timeoutMs)
    this.targets = new Targets(createTopics)
  }

  publish(channel: Channel, drafts: readonly Draft[]): Promise<void> {
    if (!this.tracing) return this.enqueue(channel, drafts)
    return this.tracing.then((tracing) =>
      tracing.sending(channel.name, (headers) => this.enqueue(channel, withHeaders(drafts, headers))),
    )
  }

  close(): Promise<void> {
    return this.courier.close()
  }

  private enqueue(channel: Channel, drafts: readonly Draft[]): Promise<void> {
    return new Promise((resolve, reject) => {
      if (drafts.length === 0) return resolve()
      const bytes = drafts.reduce((sum, draft) => sum + draft.bytes, 0)
      if (this.bytes + bytes > QUEUE_BYTES) {
        throw new QueueFull('The client holds at most 64 MB that wait for Kafka. Await earlier calls first.')
      }
      this.bytes += bytes
      this.queue.push({
        channel,
        drafts,
        bytes,
        deadline: performance.now() + this.timeoutMs,
        resolve,
        reject,
      })
      if (!this.draining) void this.drain()
    })
  }

  private async drain(): Promise<void> {
    this.draining = true
    while (this.queue.size > 0) {
      // The callers that the last commit has just answered get into this one.
      await nextTurn()
      const calls: Call[] = []
      let bytes = 0
      while (this.queue.size > 0 && bytes < TRANSACTION_BYTES) {
        calls.push(this.queue.shift()!)
        bytes += calls.at(-1)!.bytes
      }
      await this.deliver(calls)
      this.bytes -= bytes
    }
    this.draining = false
  }

  /** Settles every call, and lets none fail for another's sake. */
  private async deliver(calls: readonly Call[], failure: unknown = undefined): Promise<void> {
    const now = performance.now()
    const waiting = new Set(calls.filter(({ deadline }) => deadline > now))
    for (const call of calls) if (!waiting.has(call)) call.reject(notPublished(failure ?? timedOut()))
    const [first] = waiting
    if (!first) return
    try {
      await patiently(first.deadline, (signal) =>
        this.link.use((services) => this.attempt(services, waiting, signal)),
      )
      for (const call of waiting) call.resolve()
    } catch (error) {
      const left = [...waiting]
      if (isPassing(error)) return this.deliver(left, error)
      if (error instanceof UnknownOutcome || left.every(({ channel }) => channel === left[0]!.channel)) {
        for (const call of left) call.reject(error)
        return
      }
      // The broker has refused one of the topics.
      const half = left.length >>> 1
      await this.deliver(left.slice(0, half))
      await this.deliver(left.slice(half))
    }
  }

  /** Rejects and takes out the calls that cannot be published, and commits the rest. */
  private async attempt(services: Services, calls: Set<Call>, signal: AbortSignal): Promise<void> {
    const targets = new Map<Channel, Target | WeirError>()
    for (const { channel } of calls) {
      if (!targets.has(channel))
        targets.set(channel, await this.targets.of(services, channel, signal).catch(refusal))
    }
    const loads: Load[] = []
    for (const call of calls) {
      const target = targets.get(call.channel)!
      try {
        if (target instanceof WeirError) throw target
        for (const { bytes } of call.drafts) checkFits(target.topic, bytes + MARK_BYTES)
        loads.push({ target, drafts: call.drafts })
      } catch (error) {
        calls.delete(call)
        call.reject(error)
      }
    }
    if (loads.length === 0) return
    await this.courier.commit(services.engine, loads).catch((error: unknown) => {
      for (const channel of targets.keys()) this.targets.doubt(channel)
      throw error
    })
  }
}

function refusal(error: unknown): WeirError {
  if (error instanceof WeirError && !isPassing(error)) return error
  throw error
}

function notPublished(error: unknown): Outage {
  return new Outage(`Nothing of this call was published. ${(error as Error).message}`, { cause: error })
}

/** The drafts of one call have the same headers. A trace that the caller has named in them stands. */
function withHeaders(drafts: readonly Draft[], trace: Readonly<Record<string, string>>): readonly Draft[] {
  const own = drafts[0]?.headers ?? []
  if (own.some(([name]) => Object.hasOwn(trace, name))) return drafts
  const headers = [...own, ...headersFrom(trace)]
  // As JSON they take no less room than in a record.
  const added = JSON.stringify(trace).length
  return drafts.map((draft) => ({ ...draft, headers, bytes: draft.bytes + added }))
}
