import { markRecord } from '../history/records.js'
import type { Position } from '../ports/engine.js'
import type { Ledger } from './ledger.js'
import type { Workspace } from './workspace.js'

/** Takes one task's marks, the points to which a rewind can go back, and writes its undo entries. */
export class Marks {
  /**
   * At first the time, as a deploy is a likely point to go back to. Later, the highest mark of another task that
   * a message has brought word of.
   */
  private wanted = Date.now()

  /** Nothing before `undoOffset`, in the task's partition of the undo topic, is later than now. */
  constructor(
    private readonly ledger: Ledger,
    public undoOffset: number,
  ) {}

  /** A message that was sent after a mark must be handled after it, so that all tasks' marks make one cut. */
  awaits(mark: number, workspace: Workspace): boolean {
    this.wanted = Math.max(this.wanted, mark)
    return mark > workspace.stamp.mark
  }

  /** The number of the mark that is due, or 0. */
  due({ context, now, stamp }: Workspace): number {
    const mark = Math.max(now - (now % context.job.history.everyMs), this.wanted)
    return mark > stamp.mark ? mark : 0
  }

  /** The task must be settled. */
  take(mark: number, workspace: Workspace, positions: readonly Position[]): void {
    const { state, stamp, partition: task, context, now, workedAt } = workspace
    const { marksTopic, undoTopic } = context.plan
    workspace.gather()
    // Even if it is empty: `undoOffset` has to stay within the topic's retention.
    this.writeUndo(workspace)
    const changelogs = Object.entries(state.changelogs).map(([topic, { offset }]) => [topic, offset] as const)
    const from = { ...Object.fromEntries(changelogs), [undoTopic]: this.undoOffset }
    const taken = {
      task,
      epoch: stamp.epoch,
      mark,
      workedAt,
      previous: stamp.mark,
      from,
      ...this.ledger.standing(positions),
    }
    workspace.outbox.add(workspace.topic(marksTopic), 0, markRecord(taken, now))
    workspace.stamp = { epoch: stamp.epoch, mark }
    state.forgetMark()
  }

  writeUndo(workspace: Workspace): void {
    const { state, stamp, partition, context, now: timestamp } = workspace
    for (const value of state.takeUndo(stamp)) {
      workspace.outbox.add(workspace.topic(context.plan.undoTopic), partition, {
        key: null,
        value,
        headers: [],
        timestamp,
      })
    }
  }
}
