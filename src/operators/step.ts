import type { Observable } from 'rxjs'
import type { Message } from '../declarations/message.js'
import type { Schema } from '../declarations/schema.js'
import type { Table, Topic } from '../declarations/topic.js'
import type { ByteReader } from '../records/byte-reader.js'
import type { ByteWriter } from '../records/byte-writer.js'
import type { CallTerms } from './call-limit.js'
import type { Fact } from './facts.js'

/** Links a message to the record that it came from. Copying a message with `...` keeps the link. */
export const ORIGIN = Symbol.for('weir.origin')

/** The part of a store that holds a counter. It must never give a number twice, so no rewind takes it back. */
export const SERIAL_PART = 'serial'

/** What the runtime gives an operator, in one task. All that it does through this commits together. */
export interface Step<Out> extends StepState, StepMessages, StepScheduling, StepReports {
  readonly name: string
  readonly callTerms: CallTerms
  emit(message: Out): void
  /** Takes the place of the operator's first store. */
  turnstile(expireAfterMs?: number): Turnstile<Out>
}

export interface StepState {
  /** The operator's own state. Each store after the first needs a `part` to its name. */
  store<Value>(format: Format<Value>, part?: string): Store<Value>
  /** The same for values that follow a user's schema. */
  storeOf<Value>(schema: Schema<Value>): Store<Value>
  rows<Row>(table: Table<string, Row>): Rows<Row>
  /** Costs nothing for the key of the message in hand. */
  hashOf(key: string): number
  /** Called once the state is restored: the time to rebuild what the operator keeps in memory. */
  onRestored(rebuild: () => void): void
  /** Called if the message in hand fails, to put back what the operator changed in memory. */
  onUndo(undo: () => void): void
  /** Calls back once, between units and before the next commit or mark, to store what it has gathered in memory. */
  beforeCommit(store: () => void): void
  /** Values of other tasks that this operator keeps at hand, for all the tasks of a thread. They are no state. */
  copies<Value>(format: Format<Value>): Copies<Value>
  /** One value for this operator in all the tasks of a thread. `share` is their part of the job's tasks. */
  shared<T>(create: (share: number) => T): T
}

export interface StepMessages {
  /** A second input. Its messages are brought to the task that owns their key. */
  listen<M extends Message>(source: Observable<M>, options: InputOptions, handle: (message: M) => void): void
  /** A way to send values to this operator in other tasks. */
  mailbox<T>(part: string, format: Format<T>, receive: (value: T, key: string) => void): Mailbox<T>
  ownerOf(key: string): number
  owns(key: string): boolean

  /** A message in a form that can be stored, with `heldFormat`. */
  hold<M extends Message>(message: M): Held<M>
  open<M extends Message>(held: Held<M>): M
  /** About how many bytes it takes to store. */
  sizeOf(held: Held<Message>): number
  heldFormat<M extends Message>(): Format<Held<M>>
  /** A message that is like `sibling` in kind, from a value that did not come through Kafka. */
  fabricate<M extends Message>(sibling: M, topic: string, value: unknown): M
  /** The same, with no check of the value. */
  imitate<M extends Message>(topic: string, key: string, value: unknown): M
  /** A message that no record caused. `cause` must tell it from all others of this operator. */
  invent<Value>(key: string, value: Value, cause: string, muted?: boolean): Message<Value>
  /** A UUID for what this operator does with a message, the same whenever the input is replayed. */
  idOf(message: Message, ordinal?: number): string

  /** After `--no-resend`: whether the job had finished with this message before, and so must not send for it. */
  isMuted(message: Message): boolean
  /** The task's last mark. Unlike the clock, it tells for certain what came before a rewind. */
  readonly mark: number
  /** As `isMuted`, for a timer: by the id of what set it, and the mark then. One that a muted message set counts as old. */
  isTimerMuted(cause: string, setAt: number): boolean
  /** Names a topic ahead of `publish`, so that it is checked at the start. */
  publishes(topic: Topic): void
  /** Writes an event. A missing key is that of `cause`, and a missing id is `idOf(cause, ordinal)`. */
  publish(topic: Topic, value: unknown, cause: Message, ordinal?: number): void
  /** A redrive brings the message back to this operator, or to the `part` of it that `onRedrive` names. */
  deadLetter(held: Held<Message>, key: string, error: unknown, part?: string): void
  onRedrive<M extends Message>(part: string, handle: (message: M) => void): void
}

export interface StepScheduling {
  /** The time, in milliseconds. It stands still while a message is handled. */
  readonly now: number
  /** The time, for use outside a unit. */
  clock(): number
  /** Everything that the job's inputs held at this time has been handled. */
  readonly horizon: number
  /** A count that orders events in one run of a thread. */
  readonly moment: number
  /** The moment by which the record in hand was known to be in the log. Infinity for other work. */
  readonly loggedAt: number
  /** Whether many more records wait behind the one in hand. */
  readonly hasBacklog: boolean
  /** Aborts when the task stops. */
  readonly signal: AbortSignal

  /** Runs a unit before the next input. It may run twice or needlessly, so it must check the state. */
  schedule(unit: Unit): void
  /** A set of timers, one for each id. None fires until the `horizon` has reached it. */
  timers(unitFor: (id: string) => Unit): Timers
  /** Timers that go by the clock alone, for backing off. One keeps the job from being idle if it is `busy`. */
  delays(unitFor: (id: string) => Unit, busy: (id: string) => boolean): Timers

  // These three call back between units. What the callback changes is not undone if a unit fails.
  later(callback: () => void): void
  /** Keeps the job from being idle until the work ends. */
  background<T>(work: Promise<T>, done: (outcome: PromiseSettledResult<T>) => void): void
  /** Calls back once all that has been done so far is committed. */
  afterCommit(callback: () => void): void
  /** Whether a recent commit has shown that the task is still this runner's. */
  readonly confirmed: boolean
  /** The task is about to stop, and only finishes what it has begun. */
  readonly ending: boolean
  /** Declares messages that the operator has taken and will go on with by itself. */
  queues(backlog: Backlog): void
}

export interface StepReports {
  /** Adds to a figure in the job's report. */
  count(figure: Figure): void
  /** Counts a message that went no further, and so says nothing of whether the rest of the job works. */
  setAside(figure?: Figure): void
  /** Counts a failure that the operator has dealt with itself towards those that stop the job. */
  failed(key: string, error: unknown): void
  /** Reports how many messages the operator holds. It is asked at every commit, so it must not count them then. */
  waiting(count: () => number): void
  /** Reports, as cheaply, those of them that wait for another message and not for a call. */
  parks(look: () => Parked): void
  /**
   * Tells `weir why` what is stored for a key. `explain` reads the stores alone: `onRestored` is not called, and
   * they hold only the entries that `admin/key-state.ts` takes to be that key's.
   */
  explains(explain: (key: string) => Fact[]): void
}

export const FIGURES = [
  'read',
  'forwarded',
  'parked',
  'released',
  'dropped',
  'folded',
  'expired',
  'published',
  'called',
  'muted',
  'deadLettered',
] as const
export type Figure = (typeof FIGURES)[number]

export interface Parked {
  readonly count: number
  /** When the oldest was parked. */
  readonly since: number | undefined
}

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

/** Each is as of a `moment`. Any may be lost at any time. */
export interface Copies<Value> {
  /** Only one that is from `since` or later. */
  get(key: string, since: number): Value | undefined
  put(key: string, value: Value, moment: number): void
  delete(key: string): void
  clear(): void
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
  /** A key for which this holds is not forgotten, however old. */
  keepIf(needed: (key: string) => boolean): void
}

declare const heldType: unique symbol

/** A message at rest. */
export interface Held<M> {
  readonly [heldType]?: M
}

export interface Mailbox<T> {
  /** To the task that owns the key: at once if that is this one, and otherwise in order, after the commit. */
  send(key: string, value: T): void
  sendTo(task: number, value: T): void
  broadcast(value: T): void
}

/** They live in memory: an operator sets them again in `onRestored`. */
export interface Timers {
  set(id: string, due: number): void
  has(id: string): boolean
  clear(id: string): void
}

/** Messages that are numbered as they are taken. */
export interface Backlog {
  readonly size: number
  /** The task takes no more input while this holds. */
  readonly full: boolean
  /** Whether its calls wait for the next commit, or will soon. */
  readonly awaitsCommit: boolean
  /** Whether messages that could be called wait for their turn. */
  readonly behind: boolean
  /** Whether it has calls in flight whose places should be filled again at once. */
  readonly calling: boolean
  /** The lowest number that is still there, and the next one to be given. */
  span(): [oldest: number, next: number]
}

export interface InputOptions {
  /** Tells a second input from the first. */
  readonly part?: string
  /** The operator puts messages in order itself. */
  readonly anyOrder?: boolean
  /** It cannot work on a compacted topic. */
  readonly needsEveryVersion?: boolean
}

export interface StepOptions extends InputOptions {
  /** The operator, as users call it. */
  readonly kind: string
  /** Names its state. Messages are brought to the task that owns their key before it sees them. */
  readonly name: string
  /** The operator takes its name from this table, so the user cannot rename it. */
  readonly writes?: Table
  /** What it sends outside the job, for a rewind's plan. */
  readonly sends?: string
  /** It keeps nothing, so it takes messages wherever they are, and its name need not be unique. */
  readonly stateless?: boolean
}
