import type { OwnRequest, WireReader } from '../network/wire.js'

const PARTITION_BYTES = 2 ** 20 + 2 ** 10
const REPLY_BYTES = 16 * 2 ** 20
const READ_COMMITTED = 1

export interface FetchFrom {
  readonly topicId: string
  readonly partition: number
  /** Without it, a former leader would go on serving its lagging copy. */
  readonly leaderEpoch: number
  readonly offset: number
}

export interface Fetched {
  readonly topicId: string
  readonly partition: number
  readonly code: number
  /** The high watermark. It is past `stableEnd` while a transaction is open. */
  readonly end: number
  readonly stableEnd: number
  readonly aborted: readonly { readonly producerId: bigint; readonly firstOffset: number }[]
  readonly records: Buffer
}

/** The order counts: only the first partition that has data may exceed the limits with one large batch. */
export function fetch(
  wanted: readonly FetchFrom[],
  waitMs: number,
): OwnRequest<{ code: number; partitions: Fetched[] }> {
  return {
    name: 'Fetch',
    key: 1,
    version: 13,
    waitMs,
    write(out) {
      out.int32(-1).int32(waitMs).int32(1).int32(REPLY_BYTES).int8(READ_COMMITTED)
      out.int32(0).int32(-1) // no fetch session
      out.structs(wanted, (from) =>
        out.uuid(from.topicId).structs([from], ({ partition, leaderEpoch, offset }) => {
          out.int32(partition).int32(leaderEpoch).int64(offset).int32(-1).int64(-1).int32(PARTITION_BYTES)
        }),
      )
      out.length(0).string('') // no forgotten topics, no rack
    },
    read(reply) {
      const code = reply.throttle().int16()
      reply.skip(4) // session
      const topics = reply.structs(() => {
        const topicId = reply.uuid()
        return reply.structs(() => readPartition(reply, topicId))
      })
      return { code, partitions: topics.flat() }
    },
  }
}

function readPartition(reply: WireReader, topicId: string): Fetched {
  const partition = reply.int32()
  const code = reply.int16()
  const end = reply.int64()
  const stableEnd = reply.int64()
  reply.skip(8) // log start
  const aborted = reply.structs(() => ({ producerId: reply.bigint(), firstOffset: reply.int64() }))
  reply.skip(4) // preferred replica
  return { topicId, partition, code, end, stableEnd, aborted, records: reply.bytes() }
}
