import { noteText, readNote, rowEpoch, type Progress } from '../history/records.js'
import type { Batches } from '../ports/batches.js'
import {
  OffsetOutOfRange,
  type Engine,
  type Membership,
  type NotedPosition,
  type Position,
} from '../ports/engine.js'
import type { TaskContext } from '../runtime/context.js'
import { Ledger } from '../runtime/ledger.js'
import { Marks } from '../runtime/marks.js'
import { inputsOfTask } from '../runtime/plan.js'
import { Task, type Sealed } from '../runtime/task.js'
import type { State } from '../state/state.js'
import { outputsOf } from './reach.js'
import { Reporter, type RestoreNotes } from './reports.js'
import type { RestoreOrder } from './restore-order.js'
import { restore } from './restore.js'
import { lostInput, startPositions } from './start-positions.js'

export interface OwnerOptions {
  readonly engine: Engine
  readonly context: TaskContext
  /** Bytes of memory for each task's state. */
  readonly budget: number
  readonly skipMissing: boolean
  readonly signal: AbortSignal
  readonly member: Membership
  readonly restoreNotes: RestoreNotes
  readonly order: RestoreOrder
  betweenCommits(): Promise<void> | undefined
}

/** A task on an engine: fed from its partitions, and with its place in the cycle of commits and saves. */
export class OwnedTask {
  /** A transaction that holds its writes has yet to commit. */
  committing = false
  private sealedAt: readonly (number | undefined)[]

  private constructor(
    readonly task: Task,
    private readonly ledger: Ledger,
    private readonly marks: Marks,
    committed: readonly (number | undefined)[],
    private readonly budget: number,
    private readonly reporter: Reporter,
    private readonly earlierOutputs: readonly string[],
  ) {
    this.sealedAt = committed
  }

  /** Takes over from the partition's last commit. `local` is what this runner has of its state. */
  static async open(partition: number, local: State, options: OwnerOptions): Promise<OwnedTask> {
    const { engine, context, signal, skipMissing, budget, member, restoreNotes } = options
    const { plan } = context
    const partitions = inputsOfTask(plan, partition)
    const committed = await engine.committedOffsets(plan.group, partitions, { stable: true, signal })
    const [shuffle, offset] = [partitions.at(-1)!, committed.at(-1)]
    const [text = ''] = await engine.committedNotes(plan.group, [shuffle])
    const note = readNote(text)
    const progress = (restored: Progress): void => {
      if (note) restoreNotes.set({ ...shuffle, offset: offset! }, note, restored)
    }
    const [state, [undoEnd = 0]] = await Promise.all([
      restore(local, { ...options, plan, partition, progress }),
      engine.listOffsets([{ topic: plan.undoTopic, partition }], 'end'),
    ])
    const ledger = new Ledger(context, partition, state, engine.clusterId)
    await ledger.checkSchemas(options)
    const positions = await startPositions(partitions, committed, { ...options, ledger })
    signal.throwIfAborted()
    state.keepUndo()
    ledger.check(skipMissing)
    ledger.startAt(positions)

    const marks = new Marks(ledger, undoEnd)
    const task = new Task(context, partition, state, positions, ledger.voucher, marks)
    task.workspace.stamp = ledger.stamp
    task.workspace.workedAt = ledger.workedAt
    Object.assign(task.workspace.readers.epochs, ledger.upstream)
    task.inputs.all.forEach((input, at) => {
      input.following = engine.follow(positions[at]!, {
        slice(slice) {
          try {
            input.push(slice)
            context.wake()
          } catch (error) {
            task.stop(error)
          }
        },
        error: (error) => task.stop(error instanceof OffsetOutOfRange ? lostInput(error) : error),
      })
    })
    restoreNotes.finished(partition)
    const reporter = new Reporter(task, member.memberId)
    return new OwnedTask(task, ledger, marks, committed, budget, reporter, note?.outputs ?? [])
  }

  /** Whether it has done anything since it was last sealed. */
  get changed(): boolean {
    const { task, sealedAt } = this
    return task.needsCommit || task.inputs.all.some((input, at) => input.position !== sealedAt[at])
  }

  /** Whether its memory holds only what is committed. */
  get clean(): boolean {
    return !this.committing && this.task.settled && this.task.uncommittedBytes === 0
  }

  saveIsDue(now: number): boolean {
    const { state } = this.task
    return state.cells.bytesUsed > this.budget || state.saveIsDue(now)
  }

  /** It must be clean. */
  save(): void {
    this.task.state.save(this.budget)
  }

  /** Adds its writes to the next transaction. It must be settled. */
  seal(batches: Batches): Sealed & { offsets: NotedPosition[] } {
    const { task } = this
    const offsets: NotedPosition[] = task.inputs.positions()
    const { stamp, workedAt, readers, context } = task.workspace
    this.ledger.write(offsets, { stamp, workedAt, upstream: readers.epochs })
    task.state.epoch = rowEpoch({ epoch: stamp.epoch, upstream: readers.epochs })
    this.sealedAt = offsets.map(({ offset }) => offset)
    this.committing = true
    const ledgerFrom = task.state.changelogs[context.plan.stateTopic]!.offset
    const sealed = task.seal(batches)
    const report = this.reporter.report(sealed.figures.read)
    const outputs = outputsOf(context.plan, this.earlierOutputs)
    offsets.push({
      ...offsets.pop()!,
      note: noteText({ epoch: stamp.epoch, ledgerFrom, underWay: task.underWay, outputs, report }),
    })
    return { offsets, ...sealed }
  }

  /** `ends` has the offset after each write of the transaction. */
  committed(ends: readonly Position[], sealedAt: number): void {
    const { state, partition, workspace } = this.task
    for (const { topic, offset } of ends.filter((end) => end.partition === partition)) {
      const changelog = state.changelogs[topic]
      if (topic === workspace.context.plan.undoTopic) this.marks.undoOffset = offset
      if (changelog) state.changelogs[topic] = { ...changelog, offset }
    }
    state.currentAt = sealedAt
    this.committing = false
  }
}
