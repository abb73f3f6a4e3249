import type { Backlog } from '../operators/step.js'
import type { Input } from './inputs.js'
import { readShuffled, sourceEntry } from './parcel.js'
import type { TaskStep } from './task-step.js'
import type { Topology } from './topology.js'

/** In the whole job, how far one branch may fall behind another before it holds that one up. */
const MOST_BEHIND = 1_000_000

interface Queue {
  readonly backlog: Backlog
  /** The sources' entries and the operators that lead to it. */
  readonly feeders: ReadonlySet<string>
  /** The last queues of other branches. */
  readonly rivals: Queue[]
}

/** Which of a task's inputs have to wait until an operator's backlog has shrunk. */
export class Backpressure {
  private readonly queues: readonly Queue[]
  private readonly mostBehind: number

  constructor(steps: readonly TaskStep<unknown>[], { feeders }: Topology, partitions: number) {
    const queues = steps.flatMap(({ name, backlog }) =>
      backlog ? [{ name, backlog, feeders: feeders.get(name)!, rivals: [] as Queue[] }] : [],
    )
    const lasts = queues.filter((queue) =>
      queues.every((other) => other === queue || !other.feeders.has(queue.name)),
    )
    for (const queue of queues) queue.rivals.push(...lasts.filter((last) => !last.feeders.has(queue.name)))
    this.queues = queues
    this.mostBehind = MOST_BEHIND / partitions
  }

  get hasBacklog(): boolean {
    return this.queues.some(({ backlog }) => backlog.size > 0)
  }

  get full(): boolean {
    const { queues } = this
    for (let at = 0; at < queues.length; at++) if (queues[at]!.backlog.full) return true
    return false
  }

  /** A full queue lets an input go on for the sake of another branch, so that one dead service stops no other. */
  holds(input: Input, isShuffle: boolean): boolean {
    const entry = isShuffle ? readShuffled(input.cursor).parcel.entry : sourceEntry(input.topic)
    const [name = ''] = entry.split('/')
    const hasRoom = ({ backlog, feeders }: Queue): boolean => feeders.has(name) && !backlog.full
    return this.queues.some(
      ({ backlog, feeders, rivals }) =>
        backlog.full && feeders.has(name) && (backlog.size >= this.mostBehind || !rivals.some(hasRoom)),
    )
  }
}
