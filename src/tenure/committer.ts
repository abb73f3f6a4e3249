import { Batches } from '../ports/batches.js'
import type { Membership, NotedPosition, Producer } from '../ports/engine.js'
import { addFigures, type Figures } from '../runtime/tally.js'
import type { OwnedTask } from './owned-task.js'

/** Under a backlog, longer transactions write a busy key less often. The longer it lasts, the longer they get. */
const BACKLOG_INTERVAL_MS = { least: 100, most: 1000 }
/**
 * Caught up, the first change is committed at once, and later ones no more often than this. The busy jobs of a
 * thread share that pace, as small transactions cost more than the work in them.
 */
const LIVE_INTERVAL_MS = 10
const BUSY_FOR_MS = 250
/** Tasks stop working while they have this much that no transaction has taken. */
export const MAX_UNCOMMITTED_BYTES = 16 * 2 ** 20

/** When each of this thread's jobs last began a transaction, if that was lately. */
const lastCommits = new Map<Committer, number>()

/** Commits one thread's tasks of a job: one transaction at a time, while the tasks go on with the next. */
export class Committer {
  inFlight: Promise<void> | undefined = undefined
  private readonly batches = new Batches()
  private startedAt = -Infinity
  private caughtUpAt = Date.now()

  /** The figures of what is committed are added to `totals`. */
  constructor(
    private readonly producer: Producer,
    private readonly member: Membership,
    private readonly totals: Figures,
  ) {}

  /** When the next transaction of these tasks should begin. */
  dueAt(tasks: readonly OwnedTask[]): number {
    const { startedAt } = this
    const { least, most } = BACKLOG_INTERVAL_MS
    if (tasks.some(({ task }) => task.awaitsCommit) || tasks.every(({ task }) => task.caughtUp))
      return startedAt + Math.min(LIVE_INTERVAL_MS * lastCommits.size, least)
    // Messages for other tasks would pile up, and a crash repeats the calls that no commit has noted.
    if (tasks.some(({ task: { workspace } }) => workspace.posted || workspace.beforeCommit.length > 0))
      return startedAt + least
    return startedAt + Math.min(Math.max(startedAt - this.caughtUpAt, least), most)
  }

  /** The tasks must be settled. After a rejection their memory is worthless, and so is this committer. */
  commit(tasks: readonly OwnedTask[]): Promise<void> {
    return (this.inFlight = this.transact(tasks).then(() => (this.inFlight = undefined)))
  }

  /** Commits notes alone, for tasks that have nothing to commit yet. */
  annotate(offsets: readonly NotedPosition[]): Promise<void> {
    const done = this.producer.commit({ writes: [], consumed: { member: this.member, offsets } })
    return (this.inFlight = done.then(() => (this.inFlight = undefined)))
  }

  private async transact(tasks: readonly OwnedTask[]): Promise<void> {
    const sealedAt = (this.startedAt = Date.now())
    for (const [other, at] of lastCommits)
      if (Math.abs(sealedAt - at) > BUSY_FOR_MS) lastCommits.delete(other)
    lastCommits.set(this, sealedAt)
    if (tasks.every(({ task }) => task.inputs.drained)) this.caughtUpAt = sealedAt
    const sealed = tasks.map((task) => task.seal(this.batches))
    for (const { task } of tasks) task.state.check()
    const writes = this.batches.finish()
    // The offsets carry the generation, which is what keeps a former owner from committing.
    const consumed = { member: this.member, offsets: sealed.flatMap(({ offsets }) => offsets) }
    const offsets = await this.producer.commit({ writes, consumed })
    const ends = writes.map(({ topic, partition }, at) => ({ topic, partition, offset: offsets[at]! }))
    for (const task of tasks) task.committed(ends, sealedAt)
    for (const { figures, committed } of sealed) {
      addFigures(this.totals, figures)
      committed()
    }
  }
}
