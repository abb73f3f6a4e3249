import { crc32c } from '@node-rs/crc32'
import type { TopicPartition } from '../../../ports/engine.js'
import { BATCH } from '../../../records/batch.js'
import type { OwnRequest } from '../network/wire.js'
import { readByTopic, type Verdict, writeByTopic } from './by-topic.js'
import type { Identity } from './transactions.js'

export const TRANSACTIONAL = 0x10
const ALL_REPLICAS = -1
const REPLICATION_WAIT_MS = 3000

export interface NumberedBatch extends TopicPartition {
  readonly bytes: Buffer
  readonly sequence: number
}

export interface Produced extends Verdict {
  readonly baseOffset: number
  readonly detail: string
}

/** Takes at most one batch for each partition. */
export function produce(identity: Identity, batches: readonly NumberedBatch[]): OwnRequest<Produced[]> {
  return {
    name: 'Produce',
    key: 0,
    version: identity.v2 ? 12 : 9,
    write(out) {
      out.string(identity.transactionalId).int16(ALL_REPLICAS).int32(REPLICATION_WAIT_MS)
      writeByTopic(out, batches, (batch) => {
        const records = batch.bytes.subarray(BATCH.records)
        out
          .length(batch.bytes.length)
          .attach(signedHeader(identity, batch, records))
          .attach(records)
      })
    },
    read(reply) {
      const results = readByTopic(reply, () => {
        const result = { code: reply.int16(), baseOffset: reply.int64() }
        reply.skip(16) // append time and log start
        const [first] = reply.structs(() => ({ index: reply.int32(), message: reply.string() }))
        const summary = reply.string()
        return { ...result, detail: first?.message || summary }
      })
      reply.throttle()
      return results
    },
  }
}

function signedHeader(identity: Identity, { bytes, sequence }: NumberedBatch, records: Buffer): Buffer {
  const header = Buffer.from(bytes.subarray(0, BATCH.records))
  header.writeInt16BE(header.readInt16BE(BATCH.attributes) | TRANSACTIONAL, BATCH.attributes)
  header.writeBigInt64BE(identity.producerId, BATCH.producerId)
  header.writeInt16BE(identity.epoch, BATCH.producerEpoch)
  header.writeInt32BE(sequence, BATCH.baseSequence)
  header.writeUInt32BE(crc32c(records, crc32c(header.subarray(BATCH.attributes))), BATCH.crc)
  return header
}
