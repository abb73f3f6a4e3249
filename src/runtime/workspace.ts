import { setMaxListeners } from 'node:events'
import { Fifo } from '../base/fifo.js'
import { NO_STAMP } from '../history/timeline.js'
import type { Format, Parked, Store, Unit } from '../operators/step.js'
import type { TopicInfo } from '../ports/engine.js'
import type { PassedVersions, Voucher } from '../state/passed-versions.js'
import type { TableRows } from '../state/rows.js'
import type { State } from '../state/state.js'
import { OwnStore } from '../state/store.js'
import type { JobContext } from './context.js'
import { deadLetterOf } from './dead-letter.js'
import type { Input } from './inputs.js'
import { MessageReaders } from './messages.js'
import { Outbox } from './outbox.js'
import { shuffleRecord, type Parcel } from './parcel.js'
import { Tally } from './tally.js'
import { TimerQueue } from './timer-queue.js'

/** Everything that handling a message can change in one task, and the means to undo it. */
export class Workspace {
  now: number
  horizon = -Infinity
  stamp = NO_STAMP
  /** When it last handled anything. */
  workedAt = 0
  readonly readers: MessageReaders
  readonly outbox = new Outbox()
  readonly tally = new Tally()
  readonly scheduled = new Fifo<Unit>()
  readonly timers = new TimerQueue((undo) => this.onUndo(undo))
  readonly delays = new TimerQueue((undo) => this.onUndo(undo))
  /** Callbacks that are due between units. */
  readonly outcomes = new Fifo<() => void>()
  /** Callbacks that store what operators have gathered in memory. */
  readonly beforeCommit: (() => void)[] = []
  /** Callbacks that are due after the next commit. */
  readonly afterCommit: (() => void)[] = []
  /** When a commit last showed that the task is this runner's. */
  confirmedAt = -Infinity
  /** The input whose record is in hand, where nothing else can be on its way through the pipeline. */
  reading: Pick<Input, 'loggedAt' | 'unread'> | undefined = undefined
  ending = false
  /** No unit runs until a schema has loaded, or an outage may be over. */
  paused = false
  /** Whether it has written for another task since it was last sealed. */
  posted = false
  readonly passed = new Map<string, PassedVersions>()
  readonly rows = new Map<string, TableRows<unknown>>()
  /** Of the stores that it has opened, by name. */
  readonly formats = new Map<string, Format<unknown>>()
  /** One for each operator that parks. */
  readonly parked: (() => Parked)[] = []
  /** The serials of the messages that wait for a retry. */
  readonly retrying = new Set<number>()
  readonly stopping = new AbortController()
  /** Collects what the pipeline's end emits, if it is set. */
  outputs: unknown[] | undefined = undefined
  /** Calls that operators have in flight. */
  background = 0
  /** Units since `begin` that went no further than a queue. */
  setAside = 0

  private undos: (() => void)[] = []
  private outboxBytes = 0

  constructor(
    readonly context: JobContext,
    readonly partition: number,
    readonly state: State,
  ) {
    this.now = context.clock()
    this.readers = new MessageReaders(Object.values(context.job.from), context.codecs)
    setMaxListeners(0, this.stopping.signal)
  }

  /** Keeps all changes so far. `undo` comes back to this point. */
  begin(): void {
    this.state.journal.clear()
    this.tally.keep()
    this.outboxBytes = this.outbox.bytes
    this.setAside = 0
    if (this.undos.length > 0) this.undos = []
  }

  onUndo(undo: () => void): void {
    this.undos.push(undo)
  }

  undo(): void {
    this.state.journal.undo()
    this.tally.undo()
    this.outbox.truncate(this.outboxBytes)
    for (const undo of this.undos.reverse()) undo()
    this.begin()
  }

  /** Makes the state whole, for a commit or a mark. */
  gather(): void {
    // One may add another.
    while (this.beforeCommit.length > 0) this.beforeCommit.shift()!()
  }

  later(callback: () => void): void {
    this.outcomes.push(callback)
    this.context.wake()
  }

  output(value: unknown): void {
    const { outputs } = this
    if (!outputs) return
    outputs.push(value)
    this.onUndo(() => outputs.pop())
  }

  topic(name: string): TopicInfo {
    return this.context.plan.topics.get(name)!
  }

  /** A store whose changelog is the job's state topic. */
  store<Value>(name: string, format: Format<Value>): Store<Value> {
    const { maxBatchBytes } = this.topic(this.context.plan.stateTopic)
    this.formats.set(name, format)
    return new OwnStore(this.state, name, format, maxBatchBytes, this)
  }

  connect({ store, table }: Voucher): void {
    const passed = this.passed.get(store)
    const rows = this.rows.get(table)
    if (!passed || !rows) return
    passed.rows = rows
    rows.vouchesFor = passed
  }

  post(task: number, parcel: Parcel): void {
    this.posted = true
    this.outbox.add(
      this.topic(this.context.plan.shuffleTopic),
      task,
      shuffleRecord(parcel, this.stamp, this.now),
    )
  }

  forward(task: number, parcel: Parcel): void {
    this.post(task, parcel)
    this.tally.add('forwarded')
    this.setAside++
  }

  deadLetter(parcel: Parcel, error: unknown): void {
    this.outbox.add(
      this.topic(this.context.plan.deadLetterTopic),
      this.partition,
      deadLetterOf(parcel, error, this.stamp, this.now),
    )
    this.tally.add('deadLettered')
    this.setAside++
  }
}
