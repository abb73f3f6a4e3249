import type { TopicPartition } from '../../../ports/engine.js'
import type { OwnRequest } from '../network/wire.js'
import { readByTopic, type Verdict, writePartitionList } from './by-topic.js'

/** What a partition knows of a producer whose transaction it holds open. */
export interface OpenWrite {
  readonly producerId: bigint
  readonly epoch: number
  readonly coordinatorEpoch: number
}

/** What a coordinator knows of a transactional id. */
export interface TransactionState {
  readonly code: number
  readonly state: string
  readonly producerId: bigint
  readonly epoch: number
}

export function describeProducers(
  partitions: readonly TopicPartition[],
): OwnRequest<(Verdict & { open: OpenWrite[] })[]> {
  return {
    name: 'DescribeProducers',
    key: 61,
    version: 0,
    write: (out) => writePartitionList(out, partitions),
    read: (reply) =>
      readByTopic(reply.throttle(), () => {
        const code = reply.int16()
        reply.string() // message
        const open = reply.structs(() => {
          const [producerId, epoch] = [reply.bigint(), reply.int32()]
          reply.skip(12) // its last sequence number and time
          const [coordinatorEpoch, firstOffset] = [reply.int32(), reply.int64()]
          return firstOffset < 0 ? [] : [{ producerId, epoch, coordinatorEpoch }]
        })
        return { code, open: open.flat() }
      }),
  }
}

export function describeTransaction(transactionalId: string): OwnRequest<TransactionState> {
  return {
    name: 'DescribeTransactions',
    key: 65,
    version: 0,
    write: (out) => void out.length(1).string(transactionalId),
    read: (reply) =>
      reply.throttle().structs(() => {
        const [code, , state] = [reply.int16(), reply.string(), reply.string()]
        reply.skip(12) // timeout and start time
        const [producerId, epoch] = [reply.bigint(), reply.int16()]
        reply.structs(() => (reply.string(), reply.skipInt32s()))
        return { code, state, producerId, epoch }
      })[0]!,
  }
}

/** An empty list lets any through. */
export interface TransactionFilter {
  readonly states?: readonly string[]
  readonly producerIds?: readonly bigint[]
}

export function listTransactions({
  states = [],
  producerIds = [],
}: TransactionFilter): OwnRequest<{ code: number; ids: string[] }> {
  return {
    name: 'ListTransactions',
    key: 66,
    version: 0,
    write(out) {
      out.length(states.length)
      for (const state of states) out.string(state)
      out.length(producerIds.length)
      for (const id of producerIds) out.bigint(id)
    },
    read(reply) {
      const code = reply.throttle().int16()
      reply.bytes() // The states that it does not know: an empty list.
      const ids = reply.structs(() => {
        const id = reply.string()
        reply.skip(8) // producer id
        reply.string() // state
        return id
      })
      return { code, ids }
    },
  }
}

/** It carries the write's own epoch, so the broker refuses it if the producer has written there since. */
export function writeMarker(
  at: TopicPartition,
  { producerId, epoch, coordinatorEpoch }: OpenWrite,
  outcome: 'commit' | 'abort',
): OwnRequest<number> {
  return {
    name: 'WriteTxnMarkers',
    key: 27,
    version: 1,
    write: (out) =>
      void out.structs([at], () => {
        out
          .bigint(producerId)
          .int16(epoch)
          .int8(outcome === 'commit' ? 1 : 0)
        writePartitionList(out, [at])
        out.int32(Math.max(coordinatorEpoch, 0))
      }),
    read: (reply) =>
      reply.structs(() => (reply.skip(8), readByTopic(reply, () => ({ code: reply.int16() }))))[0]![0]!.code,
  }
}
