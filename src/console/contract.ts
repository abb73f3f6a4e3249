// What the page and the server say to each other. It imports nothing, as both are compiled with it.
// Users' values travel as JSON text, since a browser's parser would round their long numbers.

export interface JobNode {
  readonly name: string
  readonly file: string
  readonly perRegion: boolean
  readonly inputs: readonly string[]
  readonly outputs: readonly string[]
}

export interface ChannelNode {
  readonly name: string
  readonly kind: 'topic' | 'table' | 'saga'
}

export interface Outline {
  readonly name: string
  readonly engine: string
  readonly loadedAt: number
  readonly jobs: readonly JobNode[]
  readonly channels: readonly ChannelNode[]
  /** Why files of the project do not load. */
  readonly faults: readonly string[]
}

export interface Lag {
  readonly records: number
  readonly exact: boolean
  readonly ms: number
}

/** The part of `JobStatus` that the page shows. */
export interface Status {
  readonly job: string
  readonly region: string | null
  readonly state: string
  readonly at: number
  readonly members: readonly { host: string; pid: number | null; tasks: readonly number[] }[]
  readonly lag: Lag | null
  readonly inputs: readonly { topic: string; lag: Lag; expiresInMs: number | null }[]
  readonly rate: number | null
  readonly parked: { readonly count: number; readonly oldestMs: number | null } | null
  readonly queued: number | null
  readonly deadLetters: { readonly count: number; readonly exact: boolean } | null
  readonly restore: { readonly done: number; readonly total: number } | null
  readonly rewind: { done: number; total: number; to: string; interrupted: boolean } | null
  readonly problems: readonly { kind: string; text: string }[]
}

export interface Place {
  readonly topic: string
  readonly partition: number
  readonly offset: number
}

export interface Content {
  /** Undefined if it cannot be decoded, and then `error` says why. */
  readonly json: string | undefined
  readonly error: string | undefined
}

export interface Letter extends Content {
  readonly key: string | null
  readonly timestamp: number
  readonly step: string
  readonly reason: string
  readonly source: Place
}

export interface Row extends Content {
  readonly key: string | null
  readonly timestamp: number
  /** The start of each field's value. */
  readonly fields: readonly (readonly [name: string, text: string])[]
}

export interface Fact {
  readonly step: string
  readonly text: string
  readonly waiting: boolean
  readonly source: Place | undefined
  readonly content: Content | undefined
}

export interface Why {
  readonly summary: readonly string[]
  readonly facts: readonly Fact[]
  readonly moreFacts: number
  readonly letters: readonly Letter[]
  readonly letterCount: number
}

export interface Parked {
  readonly key: string
  readonly step: string
  readonly version: number | null
  readonly since: number
  readonly source: Place
}

export interface Page<Item> {
  readonly items: readonly Item[]
  readonly skip: number
  readonly limit: number
  readonly total: number
}

export interface Rows {
  readonly rows: readonly Row[]
  readonly next: string | null
  readonly counts: { readonly all: number; readonly groups: Record<string, number> } | null
}

export interface Plan {
  /** Confirms this plan, once. */
  readonly id: string
  readonly lines: readonly string[]
  readonly senders: readonly string[]
}

export type Target = { job: string; region?: string | undefined }
export type LetterChoice = Target & { key?: string | undefined; error?: string | undefined }

/** `GET /api/<name>?<arguments>`. These change nothing. */
export interface Reads {
  outline(args: object): Outline
  status(args: object): readonly Status[]
  why(args: Target & { key: string }): Why
  parked(args: Target & { skip?: string | undefined }): Page<Parked>
  letters(args: LetterChoice & { skip?: string | undefined }): Page<Letter> & { until: number }
  rows(args: { table: string } & Partial<Record<'prefix' | 'after' | 'status', string | undefined>>): Rows
  snapshots(args: Target): readonly { name: string; mark: number; missing: readonly string[] }[]
  plan(args: Target & { to: string; skipMissing?: string | undefined }): Plan
}

/** `POST /api/<name>`, with the arguments as a JSON object of strings. */
export interface Actions {
  pause(args: Target): null
  resume(args: Target): null
  redrive(args: LetterChoice & { until: string }): number
  drop(args: LetterChoice & { until: string }): number
  rewind(args: Target & { plan: string; resend?: string | undefined }): { snapshot: string }
  finishRewind(args: Target): null
}

export interface Failure {
  readonly kind: 'refused' | 'outage' | 'internal'
  readonly error: string
}
