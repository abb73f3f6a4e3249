import type { TopicPartition } from '../ports/engine.js'
import type { Plan } from '../runtime/plan.js'
import { assignTasks } from './assignor.js'

/** What one thread does of a job. */
export interface Share {
  readonly partitions: readonly number[]
  readonly standbys: readonly number[]
}

/** Divides a member's assignment among its threads, leaving each state where it is warm. Omits idle threads. */
export function shareOut(
  plan: Plan,
  assigned: readonly TopicPartition[],
  threads: readonly string[],
  former: ReadonlyMap<string, Share>,
): Map<string, Share> {
  const divide = (named: string): Map<string, number[]> =>
    assignTasks(
      assigned.filter(({ topic }) => topic === named).map(({ partition }) => partition),
      threads.map((id) => {
        const { partitions = [], standbys = [] } = former.get(id) ?? {}
        return { id, owned: partitions, followed: standbys, saved: [] }
      }),
    )
  const [tasks, standbys] = [divide(plan.shuffleTopic), divide(plan.stateTopic)]
  const shares = threads.map(
    (id) => [id, { partitions: tasks.get(id)!, standbys: standbys.get(id)! }] as const,
  )
  return new Map(shares.filter(([, share]) => statesOf(share).length > 0))
}

export function statesOf({ partitions, standbys }: Share): number[] {
  return [...partitions, ...standbys]
}
