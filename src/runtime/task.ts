import type { UnderWay } from '../history/records.js'
import type { Batches } from '../ports/batches.js'
import type { Position } from '../ports/engine.js'
import { writeChanges } from '../state/changelog.js'
import type { Voucher } from '../state/passed-versions.js'
import type { State } from '../state/state.js'
import type { TaskContext } from './context.js'
import { Inputs } from './inputs.js'
import type { Marks } from './marks.js'
import { Pipeline } from './pipeline.js'
import { RunLoop } from './run-loop.js'
import type { Figures } from './tally.js'
import { ThrottledInputs } from './throttle.js'
import { Workspace } from './workspace.js'

/** No new owner can start while a transaction is open, but a later reply may have waited for a frozen process. */
const SLOWEST_CONFIRMING_MS = 3000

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
  private readonly loop: RunLoop

  /** `state` must be restored up to `positions`. */
  constructor(
    private readonly context: TaskContext,
    readonly partition: number,
    readonly state: State,
    positions: readonly Position[],
    voucher: Voucher | undefined,
    private readonly marks?: Marks,
  ) {
    const { topology, throttle } = context
    this.workspace = new Workspace(context, partition, state)
    const reading = {
      positions,
      cells: topology.stateful ? state.cells : undefined,
      main: topology.mainInputs,
    }
    this.inputs = throttle ? new ThrottledInputs(reading, throttle) : new Inputs(reading)
    this.pipeline = new Pipeline(this.workspace, topology.synchronous).build()
    if (voucher) this.workspace.connect(voucher)
    this.loop = new RunLoop(this.workspace, this.pipeline, this.inputs, topology, marks)
    this.loop.retries.restored()
    for (const step of this.pipeline.steps) for (const rebuild of step.rebuilds) rebuild()
  }

  /** Whether the state is just what the input up to its positions makes it, and so can be committed. */
  get settled(): boolean {
    return this.loop.settled
  }

  /** Whether anything is under way or due, other than input that has not been fetched. */
  get busy(): boolean {
    const { delays, timers } = this.workspace
    return (
      this.unfinished ||
      this.loop.backpressure.hasBacklog ||
      delays.busy ||
      timers.nextDue <= this.context.clock()
    )
  }

  /** Whether there is work that it has begun and will soon end. */
  get unfinished(): boolean {
    const { scheduled, outcomes } = this.workspace
    return this.waitingForCalls || !this.settled || scheduled.size + outcomes.size > 0
  }

  /** Whether it has something to commit, other than its positions. */
  get needsCommit(): boolean {
    const { beforeCommit, afterCommit } = this.workspace
    return this.uncommittedBytes > 0 || beforeCommit.length + afterCommit.length > 0
  }

  /** Whether it has kept up with its inputs and its calls, so that a commit is all that its results wait for. */
  get caughtUp(): boolean {
    return this.inputs.drained && !this.pipeline.steps.some(({ backlog }) => backlog?.behind)
  }

  get calling(): boolean {
    return this.pipeline.steps.some(({ backlog }) => backlog?.calling)
  }

  /** Whether calls wait for its next commit, or will soon. */
  get awaitsCommit(): boolean {
    return this.pipeline.steps.some(({ backlog }) => backlog?.awaitsCommit)
  }

  /** The messages that it has taken and not finished, where a deadline in any task may be waiting for them. */
  get underWay(): UnderWay {
    const { feedDeadlines } = this.context.topology
    const queues = this.pipeline.steps.filter((step) => feedDeadlines.has(step.name))
    const spans = [this.loop.retries.span(), ...queues.map((step) => step.backlog!.span())]
    return spans.map(([oldest, next]) => (oldest < next ? [oldest, next] : null))
  }

  /** Whether it waits for a promise, whose end will wake it. */
  get waitingForCalls(): boolean {
    return this.loop.isDraining || this.workspace.paused || this.workspace.background > 0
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
    return this.loop.work(most)
  }

  /** Moves everything written since the last call into `batches`. The task must be settled. */
  seal(batches: Batches): Sealed {
    const { workspace, state, partition } = this
    const { stateTopic } = this.context.plan
    workspace.gather()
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
    this.loop.close()
    this.workspace.stopping.abort()
    for (const input of this.inputs.all) input.following?.stop()
  }

  /** Makes the next `work` throw. */
  stop(error: unknown): void {
    this.loop.recovery.stop(error)
  }
}
