export type Header = readonly [name: string, value: Buffer | null]

/** A record's content, for code that is not on the hot path. */
export interface RawRecord {
  readonly key: Buffer | null
  readonly value: Buffer | null
  readonly headers: readonly Header[]
  readonly timestamp: number
}

export interface StoredRecord extends RawRecord {
  readonly offset: number
}
