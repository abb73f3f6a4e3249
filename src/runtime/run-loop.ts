import { Pending } from '../base/errors.js'
import type { Unit } from '../operators/step.js'
import { Backpressure } from './backpressure.js'
import type { JobContext } from './context.js'
import { Deliveries } from './deliveries.js'
import type { Input, Inputs } from './inputs.js'
import type { Marks } from './marks.js'
import { Pace } from './pace.js'
import type { Pipeline } from './pipeline.js'
import { Recovery } from './recovery.js'
import { Retries } from './retries.js'
import type { Topology } from './topology.js'
import type { Workspace } from './workspace.js'

/** Runs a task's units through its pipeline, a stretch at a time, and undoes those that fail. */
export class RunLoop {
  private readonly context: JobContext
  private readonly deliveries: Deliveries
  readonly retries: Retries
  readonly backpressure: Backpressure
  readonly recovery: Recovery
  private readonly pace: Pace
  /** Units that were undone through no proven fault of their own, the first one last. */
  private readonly redo: Unit[] = []
  /** Units that an asynchronous pipeline has yet to finish. */
  private inFlight: Unit[] = []
  private draining: { readonly since: number; readonly timer: NodeJS.Timeout; ended: boolean } | undefined

  constructor(
    private readonly workspace: Workspace,
    private readonly pipeline: Pipeline,
    private readonly inputs: Inputs,
    topology: Topology,
    private readonly marks: Marks | undefined,
  ) {
    const { job, plan } = (this.context = workspace.context)
    this.deliveries = new Deliveries(workspace, pipeline, inputs, marks)
    this.retries = new Retries(workspace, this.deliveries)
    this.pace = new Pace(topology.synchronous, job.timeoutMs)
    this.backpressure = new Backpressure(pipeline.steps, topology, plan.partitions)
    this.recovery = new Recovery(workspace, this.retries, this.pace)
  }

  /** Whether no stretch is draining, and no unit has to be run again. */
  get settled(): boolean {
    return !this.draining && this.redo.length === 0
  }

  get isDraining(): boolean {
    return this.draining !== undefined
  }

  /** Handles one stretch of input, up to a barrier. Returns false if there was nothing to do. */
  work(most: number): boolean {
    const limit = Math.min(most, this.pace.limit)
    if (this.recovery.fatal) throw this.recovery.fatal.error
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

  close(): void {
    clearTimeout(this.draining?.timer)
    this.pipeline.abort()
  }

  private markIfDue(): boolean {
    const mark = this.settled && this.marks?.due(this.workspace)
    if (mark) this.marks?.take(mark, this.workspace, this.inputs.positions())
    return Boolean(mark)
  }

  private next(): Unit | undefined {
    const { scheduled, delays, timers, now, horizon, tally, ending, paused } = this.workspace
    this.workspace.reading = undefined
    if (paused) return undefined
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
      if (this.pipeline.synchronous) this.workspace.reading = input
      input.advance()
      return delivery
    } catch (error) {
      if (!(error instanceof Pending)) throw error
      return void this.recovery.pauseUntil(error.ready)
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
      const again = this.recovery.failed(first, count, failure.error)
      if (again) this.redo.push(again)
    } else {
      this.context.limits.passed(count - workspace.setAside)
    }
    workspace.begin()
    return failure !== undefined
  }
}
