import { setTimeout as sleep } from 'node:timers/promises'
import { Fatal, messageOf, Outage, Pending } from '../base/errors.js'
import { warnRarely } from '../base/log.js'
import type { UnderWay } from '../history/records.js'
import type { Unit } from '../operators/step.js'
import type { Position } from '../ports/engine.js'
import { writeChanges } from '../state/changelog.js'
import type { Voucher } from '../state/passed-versions.js'
import type { State } from '../state/state.js'
import { Backpressure } from './backpressure.js'
import { Deliveries } from './deliveries.js'
import { Inputs, type Input } from './inputs.js'
import type { Marks } from './marks.js'
import type { Batches } from './outbox.js'
import { Pace } from './pace.js'
import { Pipeline } from './pipeline.js'
import { Retries } from './retries.js'
import type { Figures } from './tally.js'
import { ThrottledInputs, type Throttle } from './throttle.js'
import type { Topology } from './topology.js'
import { Workspace, type JobContext } from './workspace.js'

const OUTAGE_PAUSE_MS = 1000
/** No new owner can start while a transaction is open, but a later reply may have waited for a frozen process. */
const SLOWEST_CONFIRMING_MS = 3000

export interface TaskContext extends JobContext {
  readonly topology: Topology
  /** Set if the job's rate is limited. */
  readonly throttle?: Throttle | undefined
}

export interface Sealed {
  readonly figures: Figures
  /** Call it once the writes have committed. */
  readonly committed: () => void
}

/** Partition p of every input, with its state. It does no I/O: it is fed slices, and gives up writes. */
export class Task {
  readonly workspace: Workspace
  readonly inputs: Inputs
  private readonly pipeline: Pipeline
  private readonly deliveries: Deliveries
  private readonly retries: Retries
  private readonly pace: Pace
  private readonly backpressure: Backpressure
  /** Units that were undone through no proven fault of their own, the first one last. */
  private readonly redo: Unit[] = []
  /** Units that an asynchronous pipeline has yet to finish. */
  private inFlight: Unit[] = []
  private draining: { readonly since: number; readonly timer: NodeJS.Timeout; ended: boolean } | undefined
  private paused = false
  private fatal: { readonly error: unknown } | undefined

  /** `state` must be restored up to `positions`. */
  constructor(
    private readonly context: TaskContext,
    readonly partition: number,
    readonly state: State,
    positions: readonly Position[],
    voucher: Voucher | undefined,
    private readonly marks?: Marks,
  ) {
    const { topology, job, throttle } = context
    this.workspace = new Workspace(context, partition, state)
    const cells = topology.stateful ? state.cells : undefined
    this.inputs = throttle ? new ThrottledInputs(positions, cells, throttle) : new Inputs(positions, cells)
    this.pipeline = new Pipeline(this.workspace, topology.synchronous).build()
    if (voucher) this.workspace.connect(voucher)
    this.deliveries = new Deliveries(this.workspace, this.pipeline, this.inputs, marks)
    this.retries = new Retries(this.workspace, this.deliveries)
    this.pace = new Pace(topology.synchronous, job.timeoutMs)
    this.backpressure = new Backpressure(this.pipeline.steps, topology, context.plan.partitions)
    this.retries.restored()
    for (const step of this.pipeline.steps) for (const rebuild of step.rebuilds) rebuild()
  }

  /** Whether the state is just what the input up to its positions makes it, and so can be committed. */
  get settled(): boolean {
    return !this.draining && this.redo.length === 0
  }

  /** Whether anything is under way or due, other than input that has not been fetched. */
  get busy(): boolean {
    const { delays, timers } = this.workspace
    return (
      this.unfinished || this.backpressure.hasBacklog || delays.busy || timers.nextDue <= this.context.clock()
    )
  }

  /** Whether there is work that it has begun and will soon end. */
  get unfinished(): boolean {
    const { scheduled, outcomes } = this.workspace
    return this.waitingForCalls || scheduled.size + outcomes.size + this.redo.length > 0
  }

  /** Whether it has something to commit, other than its positions. */
  get needsCommit(): boolean {
    return this.uncommittedBytes > 0 || this.workspace.afterCommit.length > 0
  }

  /** The messages that it has taken and not finished, where a deadline in any task may be waiting for them. */
  get underWay(): UnderWay {
    const { feedDeadlines } = this.context.topology
    const queues = this.pipeline.steps.filter((step) => feedDeadlines.has(step.name))
    const spans = [this.retries.span(), ...queues.map((step) => step.backlog!.span())]
    return spans.map(([oldest, next]) => (oldest < next ? [oldest, next] : null))
  }

  /** Whether it waits for a promise, whose end will wake it. */
  get waitingForCalls(): boolean {
    return this.draining !== undefined || this.paused || this.workspace.background > 0
  }

  get uncommittedBytes(): number {
    return this.state.uncommittedBytes + this.workspace.outbox.bytes
  }

  /** How many messages its operators hold. */
  get waiting(): number {
    return this.pipeline.steps.flatMap((step) => step.gauges).reduce((sum, gauge) => sum + gauge(), 0)
  }

  /** Handles one stretch of input, up to a barrier. Returns false if there was nothing to do. */
  work(most = Infinity): boolean {
    const limit = Math.min(most, this.pace.limit)
    if (this.fatal) throw this.fatal.error
    const { workspace, pipeline } = this
    workspace.now = this.context.clock()
    workspace.horizon = this.context.horizon()
    this.inputs.retryAt = Infinity
    if (this.draining) return this.draining.ended && this.drained()
    const calledBack = workspace.outcomes.size > 0
    while (workspace.outcomes.size > 0) workspace.outcomes.shift()!()

    this.markIfDue()
    let unit = this.next()
    if (!unit) return calledBack || this.markIfDue()
    workspace.workedAt = workspace.now
    pipeline.open()
    workspace.begin()
    for (let count = 1; unit; unit = count++ < limit && !pipeline.failure ? this.next() : undefined) {
      this.run(unit)
      if (!pipeline.synchronous) this.inFlight.push(unit)
      else if (this.conclude(unit, 1)) pipeline.open()
    }
    this.barrier()
    return true
  }

  /** Moves everything written since the last call into `batches`. The task must be settled. */
  seal(batches: Batches): Sealed {
    const { workspace, state, partition } = this
    const { stateTopic } = this.context.plan
    const writers = state.spaces.map(({ table }) =>
      batches.to(workspace.topic(table ?? stateTopic), partition),
    )
    writeChanges(state, writers)
    if (state.journal.undoLog?.length) this.marks?.writeUndo(workspace)
    workspace.outbox.moveTo(batches)
    workspace.posted = false
    workspace.begin()
    state.sweep()
    const sealedAt = this.context.clock()
    const callbacks = workspace.afterCommit.splice(0)
    const committed = (): void => {
      workspace.confirmedAt = Math.min(this.context.clock(), sealedAt + SLOWEST_CONFIRMING_MS)
      if (callbacks.length > 0) workspace.later(() => callbacks.forEach((callback) => callback()))
    }
    return { figures: workspace.tally.take(), committed }
  }

  /** Ends the first wait before a retry at once, if any keeps the task busy. For tests. */
  skipDelay(): boolean {
    const { delays, scheduled } = this.workspace
    if (!delays.busy) return false
    scheduled.push(delays.take(Infinity)!)
    return true
  }

  close(): void {
    clearTimeout(this.draining?.timer)
    this.pipeline.abort()
    this.workspace.stopping.abort()
    for (const input of this.inputs.all) input.following?.stop()
  }

  /** Makes the next `work` throw. */
  stop(error: unknown): void {
    this.fatal ??= { error }
    this.context.wake()
  }

  private markIfDue(): boolean {
    const mark = this.settled && this.marks?.due(this.workspace)
    if (mark) this.marks?.take(mark, this.workspace, this.inputs.positions())
    return Boolean(mark)
  }

  private next(): Unit | undefined {
    if (this.paused) return undefined
    const { scheduled, delays, timers, now, horizon, tally, ending } = this.workspace
    const begun = this.redo.pop() ?? scheduled.shift()
    if (begun || ending) return begun
    const due = delays.take(now) ?? timers.take(horizon)
    if (due) return due
    const input = this.inputs.next(now, this.backpressure.full ? this.isHeld : undefined)
    if (!input) return undefined
    try {
      const delivery = this.deliveries.ofRecord(input)
      if (!delivery) return undefined
      if (input !== this.inputs.shuffle) tally.read++
      input.advance()
      return delivery
    } catch (error) {
      if (!(error instanceof Pending)) throw error
      return void this.pauseUntil(error.ready)
    }
  }

  private readonly isHeld = (input: Input): boolean =>
    this.backpressure.holds(input, input === this.inputs.shuffle)

  private run(unit: Unit): void {
    try {
      if (!this.retries.holdsBack(unit)) unit.run()
    } catch (error) {
      this.pipeline.fail(error)
    }
  }

  private barrier(): void {
    const { pipeline, context } = this
    const ended = (): void => {
      if (this.draining) this.draining.ended = true
      context.wake()
    }
    const since = context.clock()
    if (pipeline.close(ended)) return void this.drained(since)
    const { timeoutMs } = context.job
    const timedOut = (): void =>
      pipeline.fail(new Error(`the pipeline held the message for over ${timeoutMs} ms`))
    this.draining = { since, timer: setTimeout(timedOut, timeoutMs), ended: false }
  }

  private drained(since = this.draining!.since): true {
    const units = this.inFlight
    clearTimeout(this.draining?.timer)
    this.draining = undefined
    this.pipeline.abort()
    if (units.length === 0 && this.pipeline.failure) throw this.pipeline.failure.error
    if (units.length === 0) return true
    this.inFlight = []
    if (this.pipeline.failure) this.redo.push(...units.slice(1).reverse())
    if (!this.conclude(units[0]!, units.length) || units.length === 1) {
      this.pace.ended(units.length, this.context.clock() - since)
    }
    return true
  }

  /** Keeps the changes of the last `count` units, of which `first` is the first, or undoes them all. */
  private conclude(first: Unit, count: number): boolean {
    const { workspace, pipeline } = this
    const { failure } = pipeline
    if (failure) {
      workspace.undo()
      const again = this.recover(first, count, failure.error)
      if (again) this.redo.push(again)
    } else {
      this.context.limits.passed(count - workspace.setAside)
    }
    workspace.begin()
    return failure !== undefined
  }

  /** Returns the unit to run next in place of `first`, if any. */
  private recover(first: Unit, count: number, error: unknown): Unit | undefined {
    if (error instanceof Fatal) throw error
    if (error instanceof Pending) this.pauseUntil(error.ready)
    else if (error instanceof Outage) this.pauseUntil(Promise.reject(error))
    else if (count > 1) this.pace.beCareful(count)
    else return this.retries.failed(first, error)
    return first
  }

  private pauseUntil(ready: Promise<unknown>): void {
    const { signal } = this.workspace.stopping
    this.paused = true
    ready
      .catch((error: unknown) => {
        if (!(error instanceof Outage)) throw error
        const { name } = this.context.job
        warnRarely(`${name} is paused: ${messageOf(error)}`, undefined, name)
        return sleep(OUTAGE_PAUSE_MS, undefined, { signal })
      })
      .then(
        () => {
          this.paused = false
          this.context.wake()
        },
        (error: unknown) => this.stop(error),
      )
  }
}
