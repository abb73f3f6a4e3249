import type { NotedPosition, TopicPartition } from '../../../ports/engine.js'
import type { OwnRequest } from '../network/wire.js'
import { readByTopic, type Verdict, writePartitionList } from './by-topic.js'

export function offsetFetch(
  group: string,
  partitions: readonly TopicPartition[],
  requireStable: boolean,
): OwnRequest<{ offsets: (NotedPosition & Verdict)[]; code: number }> {
  return {
    name: 'OffsetFetch',
    key: 9,
    version: 7,
    write(out) {
      writePartitionList(out.string(group), partitions)
      out.int8(requireStable ? 1 : 0)
    },
    read: (reply) => ({
      offsets: readByTopic(reply.throttle(), () => {
        const offset = reply.int64()
        reply.skip(4) // leader epoch
        return { offset, note: reply.string(), code: reply.int16() }
      }),
      code: reply.int16(),
    }),
  }
}
