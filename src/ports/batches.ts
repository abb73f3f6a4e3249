import { BatchWriter } from '../records/batch-writer.js'
import type { TopicInfo, Write } from './engine.js'

/** The batches of the next transaction, by partition. */
export class Batches {
  private readonly byTopic = new Map<string, BatchWriter[]>()

  to({ name, maxBatchBytes }: TopicInfo, partition: number): BatchWriter {
    let writers = this.byTopic.get(name)
    if (!writers) this.byTopic.set(name, (writers = []))
    return (writers[partition] ??= new BatchWriter(maxBatchBytes))
  }

  /** The writes are valid until the next record is added. */
  finish(): Write[] {
    return [...this.byTopic].flatMap(([topic, writers]) =>
      writers.flatMap((writer, partition) =>
        writer.size > 0 ? [{ topic, partition, batches: writer.finish() }] : [],
      ),
    )
  }
}
