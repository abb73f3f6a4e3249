// What `weir status --json` prints. Plain data: durations are milliseconds, and what is not known is null.
import type { Progress } from '../../history/records.js'
import type { Count } from './glance.js'

export type JobState =
  | 'running'
  | 'restoring'
  | 'rebalancing'
  | 'rewinding'
  | 'paused'
  /** A command such as `snapshot` has stopped it for a moment. */
  | 'held'
  | 'no members'
  | 'never run'
  /** The cluster refused to tell. */
  | 'unknown'

/** One job, in one region if it has several. */
export interface JobStatus {
  readonly job: string
  readonly region: string | null
  readonly state: JobState
  readonly at: number
  readonly tasks: number | null
  readonly members: readonly MemberStatus[]
  /** Of all `inputs` together. */
  readonly lag: Lag | null
  /** The job's inputs, and last its shuffle topic. */
  readonly inputs: readonly InputStatus[]
  /** The least of the inputs'. */
  readonly expiresInMs: number | null
  /** Input records a second. */
  readonly rate: number | null
  readonly parked: { readonly count: number; readonly oldestMs: number | null } | null
  /** Messages that wait for a call or a retry. */
  readonly queued: number | null
  readonly deadLetters: Count | null
  /** `done` and `total` are changelog offsets, in those of the tasks that have told theirs. */
  readonly restore: (Progress & { readonly tasks: readonly number[] }) | null
  /** `done` and `total` are tasks. */
  readonly rewind: (Progress & { readonly to: string; readonly interrupted: boolean }) | null
  readonly problems: readonly Problem[]
}

export interface MemberStatus {
  readonly host: string
  readonly pid: number | null
  readonly instanceId: string
  readonly tasks: readonly number[]
}

export interface Lag {
  readonly records: number
  readonly exact: boolean
  /** The age of the oldest unread record. */
  readonly ms: number
}

export interface InputStatus {
  readonly topic: string
  readonly lag: Lag
  readonly retentionMs: number | null
  /** Until retention may remove the oldest unread record. Negative once it may. */
  readonly expiresInMs: number | null
  /** By how many offsets the job's place lies outside the log. */
  readonly lost: number
  /** Offsets from the start of an open transaction on, which nobody can read yet. */
  readonly uncommitted: number
}

export interface Problem {
  readonly kind:
    'stopped' | 'missingInput' | 'lostInput' | 'retention' | 'deadLetters' | 'lag' | 'parked' | 'error'
  readonly text: string
}
