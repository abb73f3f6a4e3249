import { isDeepStrictEqual } from 'node:util'
import type { Slice, TopicInfo, Write } from '../ports/engine.js'
import type { Registry, RegistrySchema } from '../ports/registry.js'
import { BATCH, openBatch, writeInt64, type RecordBatch } from '../records/batch.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { eachRecord } from '../ports/read-range.js'

interface Partition {
  readonly batches: RecordBatch[]
  end: number
}

/** Topics in memory, holding the same batches as a broker would. Everything in them is committed. */
export class MemoryLog {
  readonly topics = new Map<string, TopicInfo>()
  private readonly partitions = new Map<string, Partition[]>()

  create(name: string, partitions: number, maxBatchBytes: number): void {
    if (this.topics.has(name)) return
    const settings = {
      compacted: false,
      expires: false,
      retentionMs: Infinity,
      deleteRetentionMs: Infinity,
      maxBatchBytes,
    }
    this.topics.set(name, { name, id: name, partitions, ...settings })
    this.partitions.set(
      name,
      Array.from({ length: partitions }, () => ({ batches: [], end: 0 })),
    )
  }

  append({ topic, partition, batches }: Write): void {
    const log = this.partitions.get(topic)![partition]!
    for (const batch of batches.map((bytes) => Buffer.from(bytes))) {
      writeInt64(batch, BATCH.baseOffset, log.end)
      log.batches.push(openBatch(batch))
      log.end += batch.readInt32BE(BATCH.count)
    }
  }

  end(topic: string, partition: number): number {
    return this.partitions.get(topic)![partition]!.end
  }

  /** Everything from `offset` on. */
  slice(topic: string, partition: number, offset: number): Slice {
    const { batches, end } = this.partitions.get(topic)![partition]!
    const first =
      offset >= end ? batches.length : batches.findLastIndex((batch) => batch.baseOffset <= offset)
    return { batches: batches.slice(first), nextOffset: end, readableEnd: end }
  }

  /** Visits the records of one partition, or of each in turn. */
  read(topic: string, visit: (record: RecordCursor, partition: number) => void, only?: number): void {
    this.partitions.get(topic)?.forEach((_, partition) => {
      if (only !== undefined && only !== partition) return
      eachRecord(this.slice(topic, partition, 0), 0, Infinity, (record) => visit(record, partition))
    })
  }
}

export function memoryRegistry(): Registry {
  const schemas: RegistrySchema[] = []
  const idOf = (schema: RegistrySchema): number =>
    schemas.findIndex((known) => isDeepStrictEqual(known, schema)) + 1 || schemas.push(schema)
  return {
    schemaById: (id) => Promise.resolve(schemas[id - 1]),
    idOf: (_subject, schema) => Promise.resolve(idOf(schema)),
    versionOf: () => Promise.resolve(1),
    hasSubject: () => Promise.resolve(true),
    register: (_subject, schema) => Promise.resolve(idOf(schema)),
    close: () => Promise.resolve(),
  }
}
