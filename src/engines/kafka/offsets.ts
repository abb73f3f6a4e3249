import type { Engine, NotedPosition, TopicPartition } from '../../ports/engine.js'
import type { Cluster } from './cluster.js'
import { check, CODE, nameOf } from './error-codes.js'
import { warnIfHanging } from './hanging.js'
import { backoffMs } from './network/pool.js'
import * as admin from './requests/admin.js'
import { byPartition, keyOf } from './requests/by-topic.js'
import { offsetFetch } from './requests/offset-fetch.js'

const TIMESTAMP_OF = { start: -2, end: -1 }

export async function listOffsets(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  at: 'start' | 'end' | number,
): Promise<number[]> {
  if (typeof at === 'string') return offsetsAt(cluster, partitions, TIMESTAMP_OF[at])
  // The ends come first, or a record written between the two requests would be passed over.
  const ends = await offsetsAt(cluster, partitions, TIMESTAMP_OF.end)
  const found = await offsetsAt(cluster, partitions, Math.max(Math.ceil(at), 0))
  return found.map((offset, index) => (offset < 0 ? ends[index]! : offset))
}

async function offsetsAt(
  cluster: Cluster,
  wanted: readonly TopicPartition[],
  time: number,
): Promise<number[]> {
  const offsets = new Map<string, number>()
  await cluster.pool.retry(() =>
    cluster.withLeaders(wanted, async (leader, share) => {
      const { responses } = await cluster.pool.send(leader, admin.listOffsets(share, time))
      for (const { topic, partitions } of responses) {
        for (const { partition, errorCode, offset } of partitions) {
          check(errorCode, `list the offsets of ${nameOf({ topic, partition })}`)
          offsets.set(keyOf({ topic, partition }), Number(offset))
        }
      }
    }),
  )
  return wanted.map((partition) => offsets.get(keyOf(partition))!)
}

export async function committedPositions(
  cluster: Cluster,
  ...[group, partitions, { stable = false, signal } = {}]: Parameters<Engine['committedOffsets']>
): Promise<(NotedPosition | undefined)[]> {
  const action = `read the offsets of group "${group}"`
  const since = performance.now()
  const ask = async () => {
    signal?.throwIfAborted()
    return cluster.withCoordinator('group', group, async (coordinator) => {
      const { code, offsets } = await cluster.pool.send(coordinator, offsetFetch(group, partitions, stable))
      check(code, action)
      const held = offsets.find(({ code }) => code === CODE.unstableOffsets)
      if (held) {
        warnIfHanging(
          since,
          `Group "${group}" waits for a transaction that holds its offset of ${nameOf(held)}`,
        )
        return undefined
      }
      for (const offset of offsets) check(offset.code, `${action} for ${nameOf(offset)}`)
      return byPartition(offsets.filter(({ offset }) => offset >= 0))
    })
  }
  for (let waits = 0; ; waits++) {
    const found = await cluster.pool.retry(ask)
    if (found) return partitions.map((partition) => found.get(keyOf(partition)))
    await cluster.pool.pause(Math.min(backoffMs(waits), 100))
  }
}
