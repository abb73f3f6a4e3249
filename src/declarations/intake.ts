import { avro } from './schema.js'
import { topic, type Topic } from './topic.js'

/** Something from outside Kafka, as it came. */
export interface Entry {
  /** The same each time that this entry is delivered, and for no other. */
  readonly id: string
  readonly key: string | null
  readonly data: Buffer
  readonly fields: readonly { readonly name: string; readonly value: Buffer }[]
}

/** What one read may give. It may pass the bytes by one entry. */
export const MOST_ENTRIES = 2000
export const MOST_BYTES = 16 * 2 ** 20

/**
 * Opens a way into a job, whose consumer group is `group`. One runner at a time has it open. After an `Outage` it
 * is closed and opened again; any other error stops the job.
 */
export type Intake = (group: string) => Source

export interface Source {
  /** The next entries, in order. It may wait for some, and gives none only if the source is drained. */
  read(): Promise<readonly Entry[]>
  /** What was last read has been committed. */
  acknowledge(): Promise<void>
  /** For a source that never delivers twice: take in no more. It is then read until it gives none. */
  finish?(): void
  /** May be called during a read, whose result is then ignored. */
  close(): Promise<void>
}

export const INBOX_FORMAT = 1

export interface InboxEntry extends Entry {
  readonly format: number
  /** Why the entry can only be dead-lettered. */
  readonly fault: string | null
}

const INBOX_ENTRY = avro<InboxEntry>({
  type: 'record',
  name: 'InboxEntry',
  namespace: 'weir',
  fields: [
    { name: 'format', type: 'int' },
    { name: 'id', type: 'string' },
    { name: 'key', type: ['null', 'string'] },
    { name: 'data', type: 'bytes' },
    {
      name: 'fields',
      type: {
        type: 'array',
        items: {
          type: 'record',
          name: 'InboxField',
          fields: [
            { name: 'name', type: 'string' },
            { name: 'value', type: 'bytes' },
          ],
        },
      },
    },
    { name: 'fault', type: ['null', 'string'] },
  ],
})

/** Where a job's intake writes. One partition keeps the source's order, whatever the keys turn out to be. */
export function inboxOf(job: string): Topic<string, InboxEntry> {
  return topic(`weir.${job}.inbox`, INBOX_ENTRY, { key: 'id', id: 'id', partitions: 1 })
}
