import type { Subscriber } from 'rxjs'
import { Fatal } from '../base/errors.js'
import type { Message } from '../declarations/message.js'
import type { Table } from '../declarations/topic.js'
import { INTEGER } from '../operators/formats.js'
import type {
  Turnstile,
  Figure,
  Format,
  Held,
  Rows,
  Step,
  StepOptions,
  Store,
  Timers,
  Unit,
} from '../operators/step.js'
import { PassedVersions } from '../state/passed-versions.js'
import { TableRows } from '../state/rows.js'
import { LabelledValues } from '../state/store.js'
import { ENVELOPE, Envelope } from './envelope.js'
import { Origin } from './origin.js'
import type { Workspace } from './workspace.js'

/** One operator's view of its task. */
export class TaskStep<Out> implements Step<Out> {
  readonly name: string
  /** What follows the operator, while the pipeline is subscribed. */
  subscriber: Subscriber<Out> | undefined = undefined
  /** Applied to each message that leaves. */
  leaving: ((message: Out) => Out) | undefined = undefined
  // What the operator has asked for.
  readonly stores: string[] = []
  readonly tables: Table[] = []
  passed: PassedVersions | undefined = undefined
  readonly rebuilds: (() => void)[] = []
  readonly gauges: (() => number)[] = []

  constructor(
    private readonly workspace: Workspace,
    readonly options: StepOptions,
  ) {
    this.name = options.name
  }

  get now(): number {
    return this.workspace.now
  }

  get horizon(): number {
    return this.workspace.horizon
  }

  get signal(): AbortSignal {
    return this.workspace.stopping.signal
  }

  emit(message: Out): void {
    if (!this.subscriber) throw new Fatal(`${this.options.kind}() emitted outside a unit of work.`)
    this.subscriber.next(this.leaving ? this.leaving(message) : message)
  }

  store<Value>(format: Format<Value>, part?: string): Store<Value> {
    const name = part === undefined ? this.name : `${this.name}/${part}`
    this.stores.push(name)
    return this.workspace.store(name, format)
  }

  rows<Row>(table: Table<string, Row>): Rows<Row> {
    const { workspace } = this
    const { state } = workspace
    this.tables.push(table)
    const codec = workspace.context.codecs.of(table)
    const format: Omit<Format<Row>, 'version'> = {
      write: (out, row) => codec.encode(row, out),
      read: (reader) => codec.decode(reader.bytes, reader.position, reader.end),
    }
    const { maxBatchBytes } = workspace.topic(table.name)
    const rows = new TableRows(
      new LabelledValues(state, state.tableSpace(table.name), format, maxBatchBytes, workspace),
    )
    workspace.rows.set(table.name, rows)
    return rows
  }

  turnstile(): Turnstile<Out> {
    const passed = (this.passed = new PassedVersions(this.store(INTEGER)))
    this.workspace.passed.set(this.name, passed)
    return {
      last: (key) => passed.get(key),
      pass: (key, version, message) => {
        passed.begin(key, version)
        try {
          this.emit(message)
        } finally {
          passed.end()
        }
      },
    }
  }

  hashOf(key: string): number {
    return this.workspace.state.key.set(key).hash
  }

  onRestored(rebuild: () => void): void {
    this.rebuilds.push(rebuild)
  }

  onUndo(undo: () => void): void {
    this.workspace.onUndo(undo)
  }

  hold<M extends Message>(message: M): Held<M> {
    return Envelope.around(message) as Held<M>
  }

  open<M extends Message>(held: Held<M>): M {
    return (held as Envelope).open(this.workspace.readers) as M
  }

  heldFormat<M extends Message>(): Format<Held<M>> {
    return ENVELOPE as Format<Held<M>>
  }

  fabricate<M extends Message>(sibling: M, topic: string, value: unknown): M {
    const reader = this.workspace.readers.of(topic)
    // Once a map() has reshaped the values, the topic's schema no longer says what is valid.
    const untouched = Origin.of(sibling)?.message?.value === sibling.value
    return reader[untouched ? 'fabricate' : 'imitate'](sibling.key, value, this.now) as M
  }

  deadLetter(held: Held<Message>, key: string, error: unknown): void {
    this.workspace.deadLetter({ entry: this.name, key, envelope: held as Envelope }, error)
  }

  schedule(unit: Unit): void {
    this.workspace.scheduled.push(unit)
  }

  timers(unitFor: (id: string) => Unit): Timers {
    return this.workspace.timers.group(unitFor)
  }

  delays(unitFor: (id: string) => Unit, busy: (id: string) => boolean): Timers {
    return this.workspace.delays.group(unitFor, busy)
  }

  background<T>(work: Promise<T>, done: (outcome: PromiseSettledResult<T>) => void): void {
    const { workspace } = this
    const ended = (outcome: PromiseSettledResult<T>): void => {
      workspace.background--
      workspace.outcomes.push(() => done(outcome))
      workspace.context.wake()
    }
    workspace.background++
    work.then(
      (value) => ended({ status: 'fulfilled', value }),
      (reason: unknown) => ended({ status: 'rejected', reason }),
    )
  }

  count(figure: Figure): void {
    this.workspace.tally.add(figure)
  }

  setAside(figure: Figure): void {
    this.workspace.tally.add(figure)
    this.workspace.setAside++
  }

  waiting(count: () => number): void {
    this.gauges.push(count)
  }
}
