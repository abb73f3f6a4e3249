// Spans name jobs, steps and places in topics. Keys, values and errors' messages are users' data, and stay out.
import { setTimeout as sleep } from 'node:timers/promises'
import {
  context,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
  type Attributes,
  type Context,
  type Span,
} from '@opentelemetry/api'
import { messageOf, Pending } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Message } from '../declarations/message.js'

const FLUSH_MS = 5000

type Carrier = Readonly<Record<string, string>>

/** The pipeline that a span is part of. It catches what its operators throw. */
export interface Scene {
  readonly job: string
  readonly failure: { readonly error: unknown } | undefined
}

/** A message's place in a trace is its `traceparent` header, and so is parked and forwarded with it. */
export class Tracing {
  private readonly tracer = trace.getTracer('weir-streams')
  /** The headers of the span whose message is passing through a pipeline at this moment. */
  private current: Carrier | undefined

  /** Wraps the way into a source: each record gets a span, under the one that it names. */
  consuming(scene: Scene, topic: string, handle: (message: Message) => void): (message: Message) => void {
    return (message) => this.pass(scene, `process ${topic}`, SpanKind.CONSUMER, message, handle)
  }

  /** Wraps a place where a message may turn up outside its span: after a wait, a call or a move between tasks. */
  resuming<M>(scene: Scene, name: string, handle: (message: M) => void): (message: M) => void {
    return (given) => {
      const message = given as Message
      const own = message.headers?.traceparent
      if (this.current && (own === undefined || own === this.current.traceparent))
        return handle(own === undefined ? (stamped(message, this.current) as M) : given)
      this.pass(scene, name, SpanKind.INTERNAL, message, handle as (message: Message) => void)
    }
  }

  /** Runs one try of an operator's call, with its span active. */
  call<T>(
    job: string,
    step: string,
    message: Message,
    signal: AbortSignal,
    call: () => T | PromiseLike<T>,
  ): Promise<T> {
    const options = { kind: SpanKind.CLIENT, attributes: attributesOf(job, message) }
    return this.during(
      this.tracer.startSpan(`call ${step}`, options, parentOf(message)),
      ROOT_CONTEXT,
      call,
      signal,
    )
  }

  /** Runs a client's publish under whatever span is active. */
  sending<T>(topic: string, send: (headers: Carrier) => PromiseLike<T>): Promise<T> {
    const attributes = { 'messaging.system': 'kafka', 'messaging.destination.name': topic }
    const span = this.tracer.startSpan(`send ${topic}`, { kind: SpanKind.PRODUCER, attributes })
    return this.during(span, context.active(), () => send(headersOf(span)))
  }

  /** The headers for what a job writes because of `cause`. */
  causedBy(cause: Message): Carrier {
    return cause.headers?.traceparent ? headersOf(trace.getSpan(parentOf(cause))) : (this.current ?? {})
  }

  /** The headers for a request that is made now. */
  active(): Carrier {
    return headersOf(trace.getActiveSpan())
  }

  async flush(): Promise<void> {
    const proxy = trace.getTracerProvider() as { getDelegate?(): { forceFlush?(): Promise<void> } }
    await Promise.race([
      proxy.getDelegate?.().forceFlush?.(),
      sleep(FLUSH_MS, undefined, { ref: false }),
    ]).catch((error: unknown) => log.warn(`The last spans were not exported: ${messageOf(error)}`))
  }

  private pass(
    scene: Scene,
    name: string,
    kind: SpanKind,
    message: Message,
    handle: (message: Message) => void,
  ): void {
    const attributes = attributesOf(scene.job, message)
    const span = this.tracer.startSpan(name, { kind, attributes }, parentOf(message))
    const [outer, failedBefore] = [this.current, scene.failure]
    const headers = (this.current = headersOf(span))
    try {
      context.with(trace.setSpan(ROOT_CONTEXT, span), handle, undefined, stamped(message, headers))
      const failure = scene.failure
      if (failure && !failedBefore) markFailed(span, failure.error)
    } catch (error) {
      markFailed(span, error)
      throw error
    } finally {
      this.current = outer
      span.end()
    }
  }

  private async during<T>(
    span: Span,
    around: Context,
    work: () => T | PromiseLike<T>,
    givenUp?: AbortSignal,
  ): Promise<T> {
    const end = (error?: unknown): void => {
      if (!span.isRecording()) return
      if (error !== undefined) markFailed(span, error)
      span.end()
    }
    givenUp?.addEventListener('abort', () => end(givenUp.reason))
    try {
      return await context.with(trace.setSpan(around, span), work)
    } catch (error) {
      end(error)
      throw error
    } finally {
      end()
    }
  }
}

function parentOf({ headers }: Message): Context {
  return propagation.extract(ROOT_CONTEXT, headers ?? {})
}

/** Of the span alone: baggage would reach whoever reads a topic or receives a webhook. */
function headersOf(span: Span | undefined): Carrier {
  const headers = {}
  if (span) propagation.inject(trace.setSpan(ROOT_CONTEXT, span), headers)
  return headers
}

function stamped(message: Message, headers: Carrier): Message {
  return { ...message, headers: { ...message.headers, ...headers } }
}

function attributesOf(job: string, { topic, partition, offset }: Message): Attributes {
  if (!(offset >= 0)) return { 'weir.job': job }
  return {
    'weir.job': job,
    'messaging.system': 'kafka',
    'messaging.destination.name': topic,
    'messaging.destination.partition.id': String(partition),
    'messaging.kafka.offset': offset,
  }
}

function markFailed(span: Span, error: unknown): void {
  // The work is only put off until a schema has loaded.
  if (error instanceof Pending) return
  span
    .setStatus({ code: SpanStatusCode.ERROR })
    .setAttribute('error.type', error instanceof Error ? error.name : '_OTHER')
}
