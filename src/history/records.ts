// What a job keeps on its topics about its own past. All of it is JSON.
import { UnknownFormat } from '../base/errors.js'
import type { Format, Store } from '../operators/step.js'
import type { TopicPartition } from '../ports/engine.js'
import { readText, writeText } from '../records/fields.js'
import type { RawRecord } from '../records/record.js'
import type { Voucher } from '../state/passed-versions.js'
import { LEDGER_STORE, type State } from '../state/state.js'
import { OwnStore, type Clock } from '../state/store.js'
import type { Stamp } from './timeline.js'

/** By `topic:partition`. */
export type Offsets = Readonly<Record<string, number>>

export function placeOf({ topic, partition }: TopicPartition): string {
  return `${topic}:${partition}`
}

export function recordId(position: TopicPartition & { readonly offset: number }): string {
  return `${placeOf(position)}:${position.offset}`
}

export function positionsIn(offsets: Offsets): (TopicPartition & { offset: number })[] {
  return Object.entries(offsets).map(([place, offset]) => {
    const [topic = '', partition] = place.split(':')
    return { topic, partition: Number(partition), offset }
  })
}

/** What a task's state was made from, and what is in it. */
export interface Standing {
  readonly offsets: Offsets
  /** The id of each input and table. */
  readonly topics: Readonly<Record<string, string>>
  readonly stores: readonly string[]
  /** Fixed once it is set. Null when it has been given up, as rows may still vouch for versions since dropped. */
  readonly voucher?: Voucher | null | undefined
}

/** A task's record of itself, in its state. It is written with every commit, and no rewind undoes it. */
export interface LedgerEntry extends Standing, Stamp {
  /** When the task last handled anything. */
  readonly workedAt: number
  readonly partitions: number
  readonly clusterId: string
  /** Every table that it has written. */
  readonly tables: readonly string[]
  /** Those of them that it no longer writes. */
  readonly retired: readonly string[]
  readonly stateful: boolean
  /** Where it first read each partition. */
  readonly firstOffsets: Offsets
  /** The highest rewind epoch seen on each table that it reads. */
  readonly upstream: Readonly<Record<string, number>>
}

const LEDGER_FORMAT: Format<LedgerEntry> = {
  version: 1,
  write: (out, entry) => void writeText(out, JSON.stringify(entry)),
  read: (reader) => JSON.parse(readText(reader)) as LedgerEntry,
}

/** Its key is the task's number. */
export function ledgerStore(state: State, clock: Clock): Store<LedgerEntry> {
  return new OwnStore(state, LEDGER_STORE, LEDGER_FORMAT, Infinity, clock)
}

/** The epoch on a task's rows. It rises with the job's own rewinds and with those of the jobs that it reads. */
export function rowEpoch({ epoch, upstream }: Pick<LedgerEntry, 'epoch' | 'upstream'>): number {
  return Object.values(upstream).reduce((sum, more) => sum + more, epoch)
}

/** A point to which one task can go back. */
export interface Mark extends Standing, Stamp {
  readonly task: number
  /** When the task last handled anything before it. */
  readonly workedAt: number
  /** The number of the task's mark before it in this epoch, or 0. */
  readonly previous: number
  /** By topic: offsets in the task's undo and changelog partitions before which nothing is later than the mark. */
  readonly from: Readonly<Record<string, number>>
}

const MARK_FORMAT = 1

export function markRecord(mark: Mark, timestamp: number): RawRecord {
  return {
    key: null,
    value: Buffer.from(JSON.stringify({ format: MARK_FORMAT, mark })),
    headers: [],
    timestamp,
  }
}

export function readMark({ value }: RawRecord): Mark {
  const { format, mark } = JSON.parse(String(value)) as { format: number; mark: Mark }
  if (format !== MARK_FORMAT) throw new UnknownFormat('A mark', format)
  return mark
}

/** For each of a task's queues: null if it is empty, or else its oldest number and the next one to be given. */
export type UnderWay = readonly (readonly [oldest: number, next: number] | null)[]

/** What a task tells the others, and commands, beside its offset in the shuffle topic. */
export interface Note {
  readonly epoch: number
  /** Its ledger entry is in the state topic at or after this offset. */
  readonly ledgerFrom: number
  readonly underWay: UnderWay
  /** Absent from the first release's notes, and after a rewind until the task has run. */
  readonly report?: Report | undefined
  /** The topics that it has published to. */
  readonly outputs?: readonly string[] | undefined
  /** Set while a new owner restores the task: offsets of its changelogs. */
  readonly restore?: Progress | undefined
}

export interface Progress {
  readonly done: number
  readonly total: number
}

/** How a task stood at a commit, for `weir status`. Nothing else depends on it. */
export interface Report {
  readonly format: typeof REPORT_FORMAT
  readonly at: number
  readonly memberId: string
  readonly host: string
  readonly pid: number
  /** Input records a second, over the last `RATE_WINDOW_MS`. */
  readonly rate: number
  readonly parked: number
  readonly parkedSince?: number | undefined
  /** Waiting for a call or a retry. */
  readonly queued: number
}

export const REPORT_FORMAT = 1
export const RATE_WINDOW_MS = 10_000

/** Undefined if there is none, as after Kafka's own tool has set the offset. */
export function readNote(text: string): Note | undefined {
  return text.startsWith('{"epoch"') ? (JSON.parse(text) as Note) : undefined
}

/** It has to start with the epoch. Every release passes over the fields that it does not know. */
export function noteText({ epoch, ledgerFrom, underWay, outputs, report, restore }: Note): string {
  return JSON.stringify({ epoch, ledgerFrom, underWay, outputs, report, restore })
}
