import type { Observable, OperatorFunction } from 'rxjs'
import { Fatal } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import type { Table } from '../declarations/topic.js'
import type { ByteReader } from '../records/byte-reader.js'
import type { ByteWriter } from '../records/byte-writer.js'

/** Links a message to the record that it came from. Copying a message with `...` keeps the link. */
export const ORIGIN = Symbol.for('weir.origin')

/** What the runtime gives an operator, in one task. All that it does through this commits together. */
export interface Step<Out> {
  readonly name: string
  /** The time, in milliseconds. It stands still while a message is handled. */
  readonly now: number
  /** Everything that the job's inputs held at this time has been handled. */
  readonly horizon: number
  /** Aborts when the task stops. */
  readonly signal: AbortSignal

  emit(message: Out): void

  /** The operator's own state. Each store after the first needs a `part` to its name. */
  store<Value>(format: Format<Value>, part?: string): Store<Value>
  rows<Row>(table: Table<string, Row>): Rows<Row>
  /** Takes the place of the operator's first store. */
  turnstile(): Turnstile<Out>
  /** Costs nothing for the key of the message in hand. */
  hashOf(key: string): number
  /** Called once the state is restored: the time to rebuild what the operator keeps in memory. */
  onRestored(rebuild: () => void): void
  /** Called if the message in hand fails, to put back what the operator changed in memory. */
  onUndo(undo: () => void): void

  /** A message in a form that can be stored, with `heldFormat`. */
  hold<M extends Message>(message: M): Held<M>
  open<M extends Message>(held: Held<M>): M
  heldFormat<M extends Message>(): Format<Held<M>>
  /** A message that is like `sibling` in kind, from a value that did not come through Kafka. */
  fabricate<M extends Message>(sibling: M, topic: string, value: unknown): M
  /** A redrive brings the message back to this operator. */
  deadLetter(held: Held<Message>, key: string, error: unknown): void

  /** Runs a unit before the next input. It may run twice or needlessly, so it must check the state. */
  schedule(unit: Unit): void
  /** A set of timers, one for each id. None fires until the `horizon` has reached it. */
  timers(unitFor: (id: string) => Unit): Timers
  /** Timers that go by the clock alone, for backing off. One keeps the job from being idle if it is `busy`. */
  delays(unitFor: (id: string) => Unit, busy: (id: string) => boolean): Timers
  /** Keeps the job from being idle until the work ends. `done` must leave changes of state to a unit. */
  background<T>(work: Promise<T>, done: (outcome: PromiseSettledResult<T>) => void): void

  /** Adds to a figure in the job's report. */
  count(figure: Figure): void
  /** Counts a message that went no further, and so says nothing of whether the rest of the job works. */
  setAside(figure: Figure): void
  /** Reports how many messages the operator holds. */
  waiting(count: () => number): void
}

export const FIGURES = [
  'read',
  'forwarded',
  'parked',
  'released',
  'dropped',
  'folded',
  'deadLettered',
] as const
export type Figure = (typeof FIGURES)[number]

/** Work that succeeds or fails as a whole. One that fails is retried, and holds up its key meanwhile. */
export interface Unit {
  readonly key: string
  run(): void
  /** Called in place of `run` after the last failure. Without it, a failure stops the job. */
  giveUp?(error: unknown): void
}

export interface Format<Value> {
  /** Stored with each value. */
  readonly version: number
  write(out: ByteWriter, value: Value): void
  /** The value must keep no reference to the reader's bytes. */
  read(reader: ByteReader): Value
}

export interface Store<Value> {
  get(key: string): Value | undefined
  writtenAt(key: string): number | undefined
  put(key: string, value: Value): void
  delete(key: string): void
  /** Visits every key, in no order. `visit` must not read or write any store. */
  scan(visit: (key: string, writtenAt: number) => void): void
}

/** A table's rows. `version` is that of the message that changes one. */
export interface Rows<Row> extends Store<Row> {
  put(key: string, row: Row, version?: number): void
  delete(key: string, version?: number): void
}

/** Remembers the last version that an operator has let through, for each key. */
export interface Turnstile<Out> {
  last(key: string): number | undefined
  /** Emits the message. `version` must be above the last. */
  pass(key: string, version: number, message: Out): void
}

declare const heldType: unique symbol

/** A message at rest. */
export interface Held<M> {
  readonly [heldType]?: M
}

/** They live in memory: an operator sets them again in `onRestored`. */
export interface Timers {
  set(id: string, due: number): void
  has(id: string): boolean
  clear(id: string): void
}

export interface StepOptions {
  /** The operator, as users call it. */
  readonly kind: string
  /** Names its state. Messages are brought to the task that owns their key before it sees them. */
  readonly name: string
  /** The operator takes its name from this table, so the user cannot rename it. */
  readonly writes?: Table
  /** It puts messages in order itself. */
  readonly anyOrder?: boolean
  /** It cannot work on a compacted topic. */
  readonly needsEveryVersion?: boolean
}

export type Setup<In, Out> = (step: Step<Out>) => (message: In) => void

export interface Builder {
  attach<In extends Message, Out>(
    options: StepOptions,
    setup: Setup<In, Out>,
    source: Observable<In>,
  ): Observable<Out>
}

// On the global object, as the command and a project may each have their own copy of this package.
const BUILDER = Symbol.for('weir.builder')
const shared = globalThis as { [BUILDER]?: Builder | undefined }

/** Makes an operator. `setup` is called once for each task, and returns the handler of its messages. */
export function operator<In extends Message, Out>(
  options: StepOptions,
  setup: Setup<In, Out>,
): OperatorFunction<In, Out> {
  return (source) => {
    const builder = shared[BUILDER]
    if (builder) return builder.attach(options, setup, source)
    throw new Fatal(
      `${options.kind}() was piped outside a job's run(), or inside a callback such as mergeMap's. ` +
        'Pipe it directly in run(), where Weir can keep its state.',
    )
  }
}

/** Operators that are piped during `run` attach to `builder`. */
export function building<T>(builder: Builder, run: () => T): T {
  shared[BUILDER] = builder
  try {
    return run()
  } finally {
    shared[BUILDER] = undefined
  }
}
