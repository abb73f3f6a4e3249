import type { Subscriber } from 'rxjs'
import { Fatal } from '../base/errors.js'
import type { Codec } from '../codecs/codec.js'
import type { Schema } from '../declarations/schema.js'
import { topic, type Table, type Topic } from '../declarations/topic.js'
import { CallLimit, type CallTerms } from '../operators/call-limit.js'
import { expiring } from '../operators/expiry.js'
import type { Fact } from '../operators/facts.js'
import { INTEGER } from '../operators/formats.js'
import type * as api from '../operators/step.js'
import { PassedVersions } from '../state/passed-versions.js'
import { TableRows } from '../state/rows.js'
import { Scratch } from '../state/scratch.js'
import { LabelledValues } from '../state/store.js'
import type { JobContext } from './context.js'
import type { Router } from './router.js'
import { currentMoment } from './sightings.js'
import { MessageStep } from './step-messages.js'
import type { Workspace } from './workspace.js'

/** How long a commit is taken to show that the task is still this runner's. */
const CONFIRMED_FOR_MS = 2000
const BACKLOG_RECORDS = 500
/** No operator can have this name. */
const CALL_LIMIT = 'limits/calls'

/** One operator's view of its task. */
export class TaskStep<Out> extends MessageStep implements api.Step<Out> {
  readonly callTerms: CallTerms
  /** What follows the operator, while the pipeline is subscribed. */
  subscriber: Subscriber<Out> | undefined = undefined
  /** Applied to each message that leaves. */
  leaving: ((message: Out) => Out) | undefined = undefined
  // What the operator has asked for.
  readonly stores: string[] = []
  readonly tables: Table[] = []
  /** Stand for the schemas of private state in the registry. No such topics exist. */
  readonly subjects: Topic[] = []
  readonly rebuilds: (() => void)[] = []
  readonly gauges: (() => number)[] = []
  readonly explainers: ((key: string) => Fact[])[] = []
  passed: PassedVersions | undefined = undefined
  backlog: api.Backlog | undefined = undefined
  hasTimers = false

  constructor(
    workspace: Workspace,
    router: Router,
    name: string,
    readonly options: api.StepOptions,
  ) {
    super(workspace, router, name)
    this.callTerms = callTermsOf(workspace.context)
  }

  emit(message: Out): void {
    if (!this.subscriber) throw new Fatal(`${this.options.kind}() emitted outside a unit of work.`)
    this.subscriber.next(this.leaving ? this.leaving(message) : message)
  }

  // State

  store<Value>(format: api.Format<Value>, part?: string): api.Store<Value> {
    this.stores.push(this.nameOf(part))
    return this.workspace.store(this.nameOf(part), format)
  }

  storeOf<Value>(schema: Schema<Value>): api.Store<Value> {
    const { job, codecs } = this.workspace.context
    const subject = topic(`weir.${job.name}.state.${this.name}`, schema)
    this.subjects.push(subject)
    return this.store(formatThrough(codecs.of(subject)))
  }

  rows<Row>(table: Table<string, Row>): api.Rows<Row> {
    const { workspace } = this
    const { state, context } = workspace
    const { maxBatchBytes } = workspace.topic(table.name)
    const format = formatThrough(context.codecs.of(table))
    const rows = new TableRows(
      new LabelledValues(state, state.tableSpace(table.name), format, maxBatchBytes, workspace),
    )
    this.tables.push(table)
    workspace.rows.set(table.name, rows)
    return rows
  }

  turnstile(expireAfterMs?: number): api.Turnstile<Out> {
    const store = this.store(INTEGER)
    let needed: ((key: string) => boolean) | undefined
    const own = expiring(this, store, expireAfterMs, (key) => needed?.(key) || store.delete(key))
    // A version that a row vouched for could not be forgotten without the row.
    const passed = (this.passed = new PassedVersions(own, expireAfterMs === undefined))
    this.workspace.passed.set(this.name, passed)
    this.explains((key) => {
      const version = passed.get(key)
      const text = `The last version that passed is ${version}.`
      return version === undefined ? [] : [{ kind: 'version', text, details: { version } }]
    })
    return {
      last: (key) => passed.get(key),
      keepIf: (test) => (needed = test),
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

  beforeCommit(store: () => void): void {
    this.workspace.beforeCommit.push(store)
  }

  copies<Value>(format: api.Format<Value>): api.Copies<Value> {
    return this.shared(() => new Scratch(format))
  }

  shared<T>(create: (share: number) => T): T {
    const { shared, share } = this.workspace.context
    if (!shared.has(this.name)) shared.set(this.name, create(share))
    return shared.get(this.name) as T
  }

  // Scheduling

  get now(): number {
    return this.workspace.now
  }

  clock(): number {
    return this.workspace.context.clock()
  }

  get horizon(): number {
    return this.workspace.horizon
  }

  get moment(): number {
    return currentMoment()
  }

  get loggedAt(): number {
    return this.workspace.reading?.loggedAt ?? Infinity
  }

  get hasBacklog(): boolean {
    return (this.workspace.reading?.unread ?? 0) > BACKLOG_RECORDS
  }

  get signal(): AbortSignal {
    return this.workspace.stopping.signal
  }

  get confirmed(): boolean {
    return this.clock() - this.workspace.confirmedAt < CONFIRMED_FOR_MS
  }

  get ending(): boolean {
    return this.workspace.ending
  }

  schedule(unit: api.Unit): void {
    this.workspace.scheduled.push(unit)
  }

  timers(unitFor: (id: string) => api.Unit): api.Timers {
    this.hasTimers = true
    return this.workspace.timers.group(unitFor)
  }

  delays(unitFor: (id: string) => api.Unit, busy: (id: string) => boolean): api.Timers {
    return this.workspace.delays.group(unitFor, busy)
  }

  later(callback: () => void): void {
    this.workspace.later(callback)
  }

  background<T>(work: Promise<T>, done: (outcome: PromiseSettledResult<T>) => void): void {
    const { workspace } = this
    const ended = (outcome: PromiseSettledResult<T>): void => {
      workspace.background--
      workspace.later(() => done(outcome))
    }
    workspace.background++
    work.then(
      (value) => ended({ status: 'fulfilled', value }),
      (reason: unknown) => ended({ status: 'rejected', reason }),
    )
  }

  afterCommit(callback: () => void): void {
    const { afterCommit } = this.workspace
    afterCommit.push(callback)
    this.onUndo(() => afterCommit.pop())
  }

  queues(backlog: api.Backlog): void {
    this.backlog = backlog
  }

  // Reports

  count(figure: api.Figure): void {
    this.workspace.tally.add(figure)
  }

  setAside(figure?: api.Figure): void {
    if (figure) this.count(figure)
    this.workspace.setAside++
  }

  failed(key: string, error: unknown): void {
    this.workspace.context.limits.failed(key, error)
  }

  waiting(count: () => number): void {
    this.gauges.push(count)
  }

  parks(look: () => api.Parked): void {
    this.workspace.parked.push(look)
  }

  explains(explain: (key: string) => Fact[]): void {
    this.explainers.push(explain)
  }
}

function formatThrough<Value>(codec: Codec<Value>): api.Format<Value> {
  return {
    version: 1,
    write: (out, value) => codec.encode(value, out),
    read: (reader) => codec.decode(reader.bytes, reader.position, reader.end),
  }
}

function callTermsOf({ job, shared, share }: JobContext): CallTerms {
  const most = Math.max(1, Math.floor(job.limits.calls * share))
  if (most < Infinity && !shared.has(CALL_LIMIT)) shared.set(CALL_LIMIT, new CallLimit(most))
  return { job: job.name, limit: shared.get(CALL_LIMIT) as CallLimit | undefined }
}
