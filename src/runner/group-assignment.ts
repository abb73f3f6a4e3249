import type { Candidate, TopicPartition } from '../ports/engine.js'
import { inputsOfTask, type Plan } from '../runtime/plan.js'
import { assignStandbys, assignTasks, type Claimant } from './assignor.js'

/** What a member tells the group's leader. */
export interface Claim extends Omit<Claimant, 'id'> {
  readonly generation: number
}

/**
 * Partition p of every input goes to one member, with partition p of the shuffle topic, which names the task.
 * Partition p of the state topic names its standby.
 */
export function assignGroup(
  plan: Plan,
  candidates: readonly Candidate[],
  withStandbys: boolean,
): Map<string, TopicPartition[]> {
  // While a deploy adds an input, tasks go only to members that read it.
  const topics = new Set(candidates.flatMap((candidate) => candidate.topics))
  const complete = candidates.filter((candidate) => candidate.topics.length === topics.size)
  const claimants = (complete.length > 0 ? complete : candidates)
    .map(({ memberId, userData }) => ({ id: memberId, ...claimOf(userData) }))
    .sort((a, b) => b.generation - a.generation)
  const shares = assignTasks([...Array(plan.partitions).keys()], claimants)
  const standbys = withStandbys ? assignStandbys(shares, claimants) : undefined
  return new Map(
    candidates.map(({ memberId }) => [
      memberId,
      [
        ...(shares.get(memberId) ?? []).flatMap((task) => inputsOfTask(plan, task)),
        ...(standbys?.get(memberId) ?? []).map((partition) => ({ topic: plan.stateTopic, partition })),
      ],
    ]),
  )
}

function claimOf(userData: Buffer): Claim {
  return {
    generation: -1,
    owned: [],
    followed: [],
    saved: [],
    ...(JSON.parse(userData.toString() || '{}') as Partial<Claim>),
  }
}
