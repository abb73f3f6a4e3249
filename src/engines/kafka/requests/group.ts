import type { Candidate, GroupOptions, Membership, TopicPartition } from '../../../ports/engine.js'
import { MemberAssignment, MemberMetadata, stock, type StockRequest } from '../network/kafkajs.js'
import { byTopic, numbersOf } from './by-topic.js'

/** How long a rebalance waits for members that are still finishing their work. */
const REBALANCE_TIMEOUT_MS = 60_000

interface Joined {
  readonly errorCode: number
  readonly generationId: number
  readonly leaderId: string
  readonly memberId: string
  readonly members: { memberId: string; memberMetadata: Buffer }[]
}

export function joinGroup(last: Membership, options: GroupOptions): StockRequest<Joined> {
  // Version 2 adds owned partitions (none here) and the last generation. That makes each subscription differ
  // from the one before, without which a follower's join would not start a rebalance.
  const added = Buffer.alloc(8)
  added.writeInt32BE(last.generation, 4)
  const start = MemberMetadata.encode({
    version: 2,
    topics: [...options.topics],
    userData: options.userData(),
  })
  const fields = {
    ...identify(last),
    sessionTimeout: options.sessionTimeoutMs,
    rebalanceTimeout: REBALANCE_TIMEOUT_MS,
    protocolType: 'consumer',
    groupProtocols: [{ name: 'weir', metadata: Buffer.concat([start, added]) }],
  }
  return stock('JoinGroup', 5, fields, REBALANCE_TIMEOUT_MS)
}

export function candidatesOf({ members }: Joined): Candidate[] {
  return members.map(({ memberId, memberMetadata }) => {
    const { topics, userData } = MemberMetadata.decode(memberMetadata)!
    return { memberId, topics, userData }
  })
}

/** Each share names the member that it was made for. */
export function syncGroup(
  member: Membership,
  shares: readonly (readonly [memberId: string, partitions: readonly TopicPartition[]])[],
): StockRequest<{ errorCode: number; memberAssignment: Buffer }> {
  const groupAssignment = shares.map(([memberId, partitions]) => ({
    memberId,
    memberAssignment: MemberAssignment.encode({
      version: 0,
      assignment: Object.fromEntries(byTopic(partitions).map(([topic, items]) => [topic, numbersOf(items)])),
      userData: Buffer.from(memberId),
    }),
  }))
  const fields = { ...identify(member), generationId: member.generation, groupAssignment }
  return stock('SyncGroup', 3, fields, REBALANCE_TIMEOUT_MS)
}

/** Undefined if the share was made for another member. */
export function shareOf({ memberId }: Membership, bytes: Buffer): TopicPartition[] | undefined {
  const share = MemberAssignment.decode(bytes)
  if (share?.userData?.toString() !== memberId) return undefined
  return Object.entries(share.assignment).flatMap(([topic, partitions]) =>
    partitions.map((partition) => ({ topic, partition })),
  )
}

export function heartbeat(member: Membership): StockRequest<{ errorCode: number }> {
  return stock('Heartbeat', 3, { ...identify(member), groupGenerationId: member.generation })
}

export function leaveGroup(member: Membership): StockRequest<{ errorCode: number }> {
  return stock('LeaveGroup', 3, identify(member))
}

function identify({ group, memberId, instanceId }: Membership): object {
  return { groupId: group, memberId, groupInstanceId: instanceId }
}
