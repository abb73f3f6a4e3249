import type { MemberInfo, TopicPartition } from '../../ports/engine.js'
import type { Cluster } from './cluster.js'
import { check } from './error-codes.js'
import { MemberAssignment } from './network/kafkajs.js'
import type { OwnRequest, WireReader } from './network/wire.js'

export function describeGroup(cluster: Cluster, group: string): Promise<MemberInfo[]> {
  return cluster.pool.retry(() =>
    cluster.withCoordinator('group', group, async (coordinator) => {
      const { code, members } = await cluster.pool.send(coordinator, describeGroups(group))
      check(code, `describe group "${group}"`)
      return members
    }),
  )
}

/** kafkajs's version has no instance ids. In this one, a group that does not exist is merely empty. */
function describeGroups(group: string): OwnRequest<{ code: number; members: MemberInfo[] }> {
  return {
    name: 'DescribeGroups',
    key: 15,
    version: 5,
    // One group, and no list of permissions.
    write: (out) => void out.length(1).string(group).int8(0),
    read: (reply) =>
      reply.throttle().structs(() => {
        const code = reply.int16()
        for (let field = 0; field < 4; field++) reply.string() // id, state, protocol type and protocol
        const members = reply.structs(() => readMember(reply))
        reply.skip(4) // permissions
        return { code, members }
      })[0]!,
  }
}

function readMember(reply: WireReader): MemberInfo {
  const ids = { memberId: reply.string(), instanceId: reply.string() }
  reply.string() // client id
  // As Java prints an address.
  const host = reply.string().replace(/^\//, '')
  reply.bytes() // subscription
  return { ...ids, host, partitions: partitionsIn(reply.bytes()) }
}

function partitionsIn(share: Buffer): TopicPartition[] {
  return Object.entries(MemberAssignment.decode(share)?.assignment ?? {}).flatMap(([topic, partitions]) =>
    partitions.map((partition) => ({ topic, partition })),
  )
}
