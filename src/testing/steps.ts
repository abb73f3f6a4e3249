import type { Job } from '../declarations/job.js'
import type { RawRecord } from '../records/record.js'

export interface Send {
  readonly kind: 'send'
  readonly topic: string
  readonly record: RawRecord
  /** What the test gave, to be shown. */
  readonly value: unknown
  readonly partition: number | undefined
}

/** Something that a test has done to its job. */
export type Step =
  | Send
  | { readonly kind: 'advance'; readonly duration: string; readonly ms: number }
  | { readonly kind: 'restart'; readonly job: Job }
  | { readonly kind: 'redrive' }

export interface Move {
  readonly step: Step
  /**
   * By default the job then runs until it is idle. With `wait` it does not run yet. With `restart` it is
   * restarted once it is idle. With a number, it commits that many units of work and is killed in the next.
   */
  readonly after?: 'wait' | 'restart' | number | undefined
}

export interface Layout {
  readonly partitions: number
  readonly inputPartitions: Readonly<Record<string, number>>
}

/** One way to run a test's steps. A step that is there twice is a repeat. */
export interface Case {
  readonly moves: readonly Move[]
  /** How many units of work go between two commits. */
  readonly stride?: number | undefined
  readonly layout?: Layout | undefined
  /** Sends may wait for each other across partitions, so that the job can take them in another order. */
  readonly racing?: boolean
}
