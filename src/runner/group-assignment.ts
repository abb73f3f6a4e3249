import type { Candidate, TopicPartition } from '../ports/engine.js'
import { inputsOfTask, type Plan } from '../runtime/plan.js'
import { assignTasks } from './assignor.js'

/** What a member tells the group's leader. */
interface Claim {
  readonly generation: number
  readonly owned: readonly number[]
  readonly saved: readonly number[]
}

/** Partition p of every input goes to one member, with partition p of the shuffle topic, which names the task. */
export function assignGroup(plan: Plan, candidates: readonly Candidate[]): Map<string, TopicPartition[]> {
  // While a deploy adds an input, tasks go only to members that read it.
  const topics = new Set(candidates.flatMap((candidate) => candidate.topics))
  const complete = candidates.filter((candidate) => candidate.topics.length === topics.size)
  const claimants = (complete.length > 0 ? complete : candidates)
    .map(({ memberId, userData }) => ({ id: memberId, ...claimOf(userData) }))
    .sort((a, b) => b.generation - a.generation)
  const shares = assignTasks([...Array(plan.partitions).keys()], claimants)
  return new Map(
    candidates.map(({ memberId }) => [
      memberId,
      (shares.get(memberId) ?? []).flatMap((task) => inputsOfTask(plan, task)),
    ]),
  )
}

function claimOf(userData: Buffer): Claim {
  return {
    generation: -1,
    owned: [],
    saved: [],
    ...(JSON.parse(userData.toString() || '{}') as Partial<Claim>),
  }
}
