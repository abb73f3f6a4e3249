import { isObservable, Observable, type OperatorFunction, type Subscriber, type Subscription } from 'rxjs'
import { BadRecord, Fatal, WeirError } from '../base/errors.js'
import { checkedKey } from '../declarations/keys.js'
import type { Message } from '../declarations/message.js'
import { checkName } from '../declarations/topic.js'
import { building, type Builder, type Setup } from '../operators/operator.js'
import type { InputOptions, StepOptions } from '../operators/step.js'
import { tracing, type Scene } from '../tracing/index.js'
import { fork, relay } from './fork.js'
import { siblingMarker, turnChecker, turnGiver } from './lineage.js'
import { sourceEntry } from './parcel.js'
import { Router, type Route } from './router.js'
import type { StepInput } from './step-messages.js'
import { TaskStep } from './task-step.js'
import { traceStep } from './traced-step.js'
import type { Workspace } from './workspace.js'

/** Sees how a pipeline is put together, when a job is loaded. */
export interface Inspector {
  sourceSubscribed(topic: string): void
  /** Called around an operator's subscription to each stream that feeds it. */
  subscribing(step: TaskStep<unknown>, input: InputOptions, subscribe: () => void): void
  /** Called when a branch is subscribed. The result is called around the subscription to what feeds it. */
  branchSubscribed(): (subscribe: () => void) => void
  /** Takes the messages that would have reached an operator or the pipeline's end. */
  received(): void
}

/**
 * One task's instance of a job's `run`. It is subscribed for each stretch of input, and then its sources are
 * completed: when it has completed too, nothing is left inside RxJS, and the work can be committed.
 */
export class Pipeline implements Builder, Scene {
  readonly steps: TaskStep<unknown>[] = []
  readonly router: Router
  /** The way into each source, by topic. */
  readonly feeds = new Map<string, Route>()
  /** Why the current subscription failed. */
  failure: { readonly error: unknown } | undefined = undefined
  private completed = false
  private opening = false
  private output!: Observable<unknown>
  private subscription: Subscription | undefined = undefined
  private ended: (() => void) | undefined = undefined
  private readonly sources = new Map<string, Subscriber<Message>[]>()

  /** `synchronous` says that no operator in it can hold a message back. */
  constructor(
    readonly workspace: Workspace,
    readonly synchronous: boolean,
    private readonly inspector?: Inspector,
  ) {
    this.router = new Router(workspace, this)
  }

  get job(): string {
    return this.workspace.context.job.name
  }

  build(): this {
    const { job, injected } = this.workspace.context
    const sources = Object.entries(job.from).map(
      ([alias, input]) => [alias, this.source(input.name)] as const,
    )
    const output = building(this, () => job.run(Object.fromEntries(sources), injected))
    if (this.failure) throw this.failure.error
    if (!isObservable(output)) {
      throw new WeirError(
        'run() must return the pipeline, as in `run: ({ orders }) => orders.pipe(…)`, and not be async.',
      )
    }
    this.output = output
    return this
  }

  open(): void {
    this.abort()
    this.failure = undefined
    this.completed = false
    this.opening = true
    this.subscription = this.output.subscribe({
      next: (value) => (this.inspector ? this.inspector.received() : this.workspace.output(value)),
      error: (error: unknown) => this.fail(error),
      complete: () => {
        this.completed = true
        this.ended?.()
      },
    })
    this.opening = false
  }

  /** Completes the sources. Returns true if that ended the pipeline; if not, `ended` is called when it ends. */
  close(ended: () => void): boolean {
    for (const [topic, subscribers] of this.sources) {
      for (const subscriber of subscribers.splice(0)) {
        if (subscriber.closed) this.fail(stoppedListening(topic))
        subscriber.complete()
      }
    }
    if (this.completed || this.failure) return true
    this.ended = ended
    return false
  }

  abort(): void {
    this.ended = undefined
    this.subscription?.unsubscribe()
    for (const subscribers of this.sources.values()) subscribers.length = 0
  }

  fail(error: unknown): void {
    this.failure ??= { error }
    this.ended?.()
  }

  attach<In extends Message, Out>(
    options: StepOptions,
    setup: Setup<In, Out>,
    source: Observable<In>,
  ): Observable<Out> {
    const step = new TaskStep<Out>(this.workspace, this.router, this.uniqueName(options), options)
    this.steps.push(step as TaskStep<unknown>)
    if (!this.synchronous && !options.stateless) step.leaving = turnGiver()
    traceStep(step, this, this.workspace.outbox)
    const handle = setup(step) as Route
    if (options.stateless) step.inputs.push({ source, options, route: handle })
    else step.listen(source, options, handle)

    return new Observable<Out>((subscriber) => {
      let open = step.inputs.length
      const complete = (): void => void (--open === 0 && subscriber.complete())
      step.subscriber = subscriber
      for (const input of step.inputs) {
        const accept = this.inspector ? () => this.inspector?.received() : this.acceptor(options, input)
        const subscribe = (): void => relay(input.source, subscriber, accept, complete)
        if (this.inspector) this.inspector.subscribing(step as TaskStep<unknown>, input.options, subscribe)
        else subscribe()
      }
    })
  }

  fork<In>(source: Observable<In>, branches: readonly OperatorFunction<In, unknown>[]): Observable<unknown> {
    return fork(source, branches, this.inspector)
  }

  private source(topic: string): Observable<Message> {
    const subscribers: Subscriber<Message>[] = []
    const leaving = this.synchronous ? undefined : turnGiver<Message>()
    this.sources.set(topic, subscribers)
    const feed: Route = (message) => {
      if (leaving) message = leaving(message)
      for (let at = 0; at < subscribers.length; at++) subscribers[at]!.next(message)
    }
    this.feeds.set(
      topic,
      this.router.anywhere(sourceEntry(topic), tracing?.consuming(this, topic, feed) ?? feed),
    )
    return new Observable((subscriber) => {
      if (!this.opening) return this.fail(subscribedApart(topic))
      subscribers.push(subscriber)
      this.inspector?.sourceSubscribed(topic)
    })
  }

  private acceptor({ kind, stateless }: StepOptions, { options, route }: StepInput): Route {
    const checkTurn = this.synchronous || stateless || options.anyOrder ? undefined : turnChecker(kind)
    const markSibling = siblingMarker(this.synchronous)
    const what = `the key of a message that reaches ${kind}()`
    return (message) => {
      if (typeof message !== 'object' || message === null || !('key' in message)) throw notAMessage(kind)
      const key = checkedKey(what, message.key)
      checkTurn?.(message)
      route(markSibling(key === message.key ? message : { ...message, key }))
    }
  }

  private uniqueName({ kind, name, writes, stateless }: StepOptions): string {
    if (stateless) return `${name} ${this.steps.filter((step) => step.options.name === name).length}`
    checkName(`The name of ${kind}()`, name, 249)
    if (!this.router.has(name)) return name
    throw new WeirError(
      writes
        ? `two operators keep their state under the name "${name}". Merge the streams into one ${kind}().`
        : `two operators keep their state under the name "${name}". Give the second ${kind}() a { name } of its own.`,
    )
  }
}

function notAMessage(kind: string): BadRecord {
  return new BadRecord(
    `${kind}() takes messages, but got something with no key. In map(), return { ...message, value }`,
  )
}

function subscribedApart(topic: string): Fatal {
  return new Fatal(
    `${topic} is subscribed to by hand or inside a callback, where it would miss records. ` +
      'Return one pipeline from run(), and combine sources with merge() or join().',
  )
}

function stoppedListening(topic: string): Fatal {
  return new Fatal(
    `The pipeline stopped listening to ${topic} before its end, so records would be lost. ` +
      'Remove the operator that unsubscribes, and use filter() to pass messages over.',
  )
}
