import type { Message } from '../declarations/message.js'
import { epochOf } from '../records/row-label.js'
import { expiring } from './expiry.js'
import { INTEGER, nullable, record, TEXT } from './formats.js'
import { slotKey } from './slots.js'
import type { Held, Step, Store } from './step.js'

/** What decides which of two messages for one key is the later. */
interface Rank {
  /** Rises when the job that writes the table is rewound. */
  readonly epoch: number
  readonly version: number | null
  readonly timestamp: number
  readonly source: string
  readonly offset: number
}

/** The rows that a join has seen of its other input: each key's latest, and for a while its earlier versions. */
export class JoinRows<R extends Message> {
  private readonly latest: Store<Rank & { readonly held: Held<R> }>
  /** A delete is remembered, so that an older row that comes late does not undo it. */
  private readonly deleted: Store<Rank>
  private readonly superseded: Store<Held<R>> | undefined

  constructor(
    private readonly step: Step<unknown>,
    keepMs: number,
    byVersion: boolean,
  ) {
    const rank = {
      epoch: INTEGER,
      version: nullable(INTEGER),
      timestamp: INTEGER,
      source: TEXT,
      offset: INTEGER,
    }
    const held = step.heldFormat<R>()
    this.latest = step.store(record({ ...rank, held }))
    this.deleted = expiring(step, step.store(record<Rank>(rank), 'deleted'), keepMs)
    this.superseded = byVersion ? expiring(step, step.store(held, 'superseded'), keepMs) : undefined
    step.explains((key) => {
      const row = this.latest.get(key)
      const text = 'The join has a row of this key from its other input.'
      return row ? [{ kind: 'state', text, details: { version: row.version }, held: row.held }] : []
    })
  }

  /** The key's latest row, or exactly the version given. */
  find(key: string, version: number | null): Held<R> | undefined {
    const row = this.latest.get(key)
    if (version === null || row?.version === version) return row?.held
    return this.superseded?.get(slotKey(version, key))
  }

  /** Returns whether it replaced or deleted a row. */
  add(message: R): boolean {
    const { key, value } = message
    const rank = rankOf(message)
    const row = this.latest.get(key)
    const known = row ?? this.deleted.get(key)
    if (known && !replaces(rank, known)) {
      if (value !== null && rank.version !== row?.version)
        this.keep(key, rank.version, this.step.hold(message))
      return false
    }
    if (row) this.keep(key, row.version, row.held)
    if (value === null) {
      this.latest.delete(key)
      this.deleted.put(key, rank)
    } else {
      this.latest.put(key, { ...rank, held: this.step.hold(message) })
      this.deleted.delete(key)
    }
    return row !== undefined
  }

  private keep(key: string, version: number | null, held: Held<R>): void {
    if (version === null || this.superseded?.writtenAt(slotKey(version, key)) !== undefined) return
    this.superseded?.put(slotKey(version, key), held)
  }
}

function rankOf(message: Message): Rank {
  const { version, timestamp, topic, partition, offset } = message
  const source = `${topic}:${partition}`
  return {
    epoch: epochOf(message),
    version: Number.isSafeInteger(version) ? version! : null,
    timestamp: Math.floor(timestamp),
    source,
    offset,
  }
}

/** Forwarded rows can arrive in any order, so arrival says nothing. */
function replaces(next: Rank, known: Rank): boolean {
  if (next.epoch !== known.epoch) return next.epoch > known.epoch
  if (next.version !== null && known.version !== null && next.version !== known.version) {
    return next.version > known.version
  }
  return next.source === known.source ? next.offset >= known.offset : next.timestamp >= known.timestamp
}
