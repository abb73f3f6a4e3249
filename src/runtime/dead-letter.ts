import { messageOf } from '../base/errors.js'
import { userFrames } from '../base/stack.js'
import type { Header, RawRecord } from '../records/record.js'
import type { Parcel } from './parcel.js'

const FORMAT = 1
const LONGEST_REASON = 4000

/** The original record, with headers after its own that say where it was, what failed and where it re-enters. */
export function deadLetterOf({ entry, key, envelope }: Parcel, error: unknown, now: number): RawRecord {
  const { origin, changes } = envelope
  const original = origin.record()?.record()
  const facts = {
    format: FORMAT,
    reason: messageOf(error).slice(0, LONGEST_REASON),
    topic: origin.topic,
    partition: origin.partition,
    offset: origin.offset,
    timestamp: origin.timestamp,
    step: entry,
    key,
    stack: userFrames(error).join('\n'),
    trail: origin.trail,
    changes: changes?.toString('base64') ?? '',
    original: original ? '' : 'none',
  }
  const added = Object.entries(facts)
    .filter(([, value]) => value !== '')
    .map(([name, value]): Header => [`weir-${name}`, Buffer.from(String(value))])
  return {
    key: original ? original.key : Buffer.from(key),
    value: original?.value ?? null,
    headers: [...(original?.headers ?? []), ...added],
    timestamp: now,
  }
}
