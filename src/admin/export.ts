import { ContainerWriter } from '../avro/container-writer.js'
import { stringifyJson } from '../avro/json-text.js'
import { archive, archivedJson, archiveSchema, type Archived } from '../client/archived.js'
import { Reader } from '../client/reader.js'
import { sourceOf } from '../client/shown-record.js'
import type { Channel } from '../declarations/topic.js'
import type { Services } from '../project/services.js'
import { ByteWriter } from '../records/byte-writer.js'
import type { RecordCursor } from '../records/record-cursor.js'

export type ArchiveFormat = 'avro' | 'jsonl'

export interface ExportRequest {
  readonly channel: Channel
  readonly format: ArchiveFormat
  /** Records stamped at or after `since`, and before `until`. With neither, a table gives its current rows. */
  readonly since?: number | undefined
  readonly until?: number | undefined
}

export interface Exported {
  readonly exported: number
  /** Those among them that are kept as bytes. */
  readonly undecodable: number
}

/** Gives `write` an archive of what was committed before the call, a piece at a time. */
export async function exportRecords(
  services: Services,
  { channel, format, since, until }: ExportRequest,
  write: (bytes: Buffer) => Promise<void>,
): Promise<Exported> {
  const reader = await Reader.open(services, sourceOf(channel))
  const encoder = format === 'avro' ? new ContainerWriter(archiveSchema(channel)) : new LineWriter()
  let [exported, undecodable] = [0, 0]
  const visit = (at: RecordCursor, partition: number): void => {
    if (at.timestamp < (since ?? -Infinity) || at.timestamp >= (until ?? Infinity)) return
    const record = archive(services.codecs, channel, partition, at)
    const asText = format === 'avro' && channel.schema.format && record.value !== null
    encoder.add(asText ? { ...record, value: stringifyJson(record.value) } : record)
    exported++
    if (record.error !== null) undecodable++
  }
  const flush = (): Promise<void> => write(encoder.take())
  if (channel.kind === 'table' && since === undefined && until === undefined)
    await reader.eachRow(visit, flush)
  else await reader.eachByTime(since, visit, flush)
  await flush()
  return { exported, undecodable }
}

class LineWriter {
  private readonly out = new ByteWriter()

  add(record: Archived): void {
    this.out.text(`${archivedJson(record)}\n`)
  }

  take(): Buffer {
    const bytes = Buffer.from(this.out.written())
    this.out.length = 0
    return bytes
  }
}
