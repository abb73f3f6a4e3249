import type { Membership, NotedPosition, TopicPartition } from '../../../ports/engine.js'
import type { OwnRequest, WireReader, WireWriter } from '../network/wire.js'
import { readByTopic, type Verdict, writeByTopic, writePartitionList } from './by-topic.js'

const TRANSACTION_TIMEOUT_MS = 10_000

export interface Identity {
  readonly transactionalId: string
  readonly producerId: bigint
  readonly epoch: number
  /** Transactions v2. The version of each request tells the broker, so all follow this one flag. */
  readonly v2: boolean
}

export interface Renewal {
  readonly code: number
  readonly identity: Identity
}

/** With a producer id of -1 it fences all others. With a real one it fails if that was itself replaced. */
export function initProducerId(identity: Identity): OwnRequest<Renewal> {
  return {
    name: 'InitProducerId',
    key: 22,
    version: 4,
    write(out) {
      out.string(identity.transactionalId).int32(TRANSACTION_TIMEOUT_MS)
      out.bigint(identity.producerId).int16(identity.epoch)
    },
    read: (reply) => ({ code: reply.throttle().int16(), identity: readIdentity(reply, identity) }),
  }
}

export function addPartitionsToTxn(
  identity: Identity,
  partitions: readonly TopicPartition[],
): OwnRequest<Verdict[]> {
  return {
    name: 'AddPartitionsToTxn',
    key: 24,
    version: 3,
    write: (out) => writePartitionList(writeIdentity(out, identity), partitions),
    read: readVerdicts,
  }
}

export function addOffsetsToTxn(identity: Identity, group: string): OwnRequest<number> {
  return {
    name: 'AddOffsetsToTxn',
    key: 25,
    version: 3,
    write: (out) => void writeIdentity(out, identity).string(group),
    read: (reply) => reply.throttle().int16(),
  }
}

export function txnOffsetCommit(
  identity: Identity,
  member: Membership,
  offsets: readonly NotedPosition[],
): OwnRequest<Verdict[]> {
  return {
    name: 'TxnOffsetCommit',
    key: 28,
    version: identity.v2 ? 5 : 3,
    write(out) {
      out
        .string(identity.transactionalId)
        .string(member.group)
        .bigint(identity.producerId)
        .int16(identity.epoch)
      out.int32(member.generation).string(member.memberId).string(member.instanceId)
      writeByTopic(out, offsets, ({ offset, note = '' }) => out.int64(offset).int32(-1).string(note))
    },
    read: readVerdicts,
  }
}

export function endTxn(identity: Identity, outcome: 'commit' | 'abort'): OwnRequest<Renewal> {
  return {
    name: 'EndTxn',
    key: 26,
    version: identity.v2 ? 5 : 3,
    write: (out) => void writeIdentity(out, identity).int8(outcome === 'commit' ? 1 : 0),
    read: (reply) => ({
      code: reply.throttle().int16(),
      identity: identity.v2 ? readIdentity(reply, identity) : identity,
    }),
  }
}

function writeIdentity(out: WireWriter, { transactionalId, producerId, epoch }: Identity): WireWriter {
  return out.string(transactionalId).bigint(producerId).int16(epoch)
}

function readIdentity(reply: WireReader, earlier: Identity): Identity {
  return { ...earlier, producerId: reply.bigint(), epoch: reply.int16() }
}

function readVerdicts(reply: WireReader): Verdict[] {
  return readByTopic(reply.throttle(), () => ({ code: reply.int16() }))
}
