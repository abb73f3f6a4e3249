import { keyOf, type Headers } from '../client/shown-record.js'
import type { Codecs } from '../codecs/codec.js'
import type { Channel } from '../declarations/topic.js'
import type { RecordCursor } from '../records/record-cursor.js'

/** A letter must meet every condition that is given. */
export interface LetterFilter {
  readonly keys?: readonly string[] | undefined
  /** The declarations that say how the keys of unreadable records are encoded. */
  readonly channels?: readonly Channel[] | undefined
  /** Text in the reason, in either case. */
  readonly error?: string | undefined
  /** When it was dead-lettered: at or after `since`, and before `until`. */
  readonly since?: number | undefined
  readonly until?: number | undefined
}

/** Why a message was dead-lettered, where it re-enters the job, and the record that it came from. */
export interface Cause {
  readonly reason: string
  readonly step: string
  readonly source: { readonly topic: string; readonly partition: number; readonly offset: number }
}

export function causeOf(headers: Headers): Cause {
  const fact = (name: string): string => headers[`weir-${name}`] ?? ''
  return {
    reason: fact('reason'),
    step: fact('step'),
    source: { topic: fact('topic'), partition: Number(fact('partition')), offset: Number(fact('offset')) },
  }
}

/** The key that the message had when it failed, which a `rekey` makes differ from its record's. May throw `Pending`. */
export function letterKey(
  codecs: Codecs,
  at: RecordCursor,
  channels: readonly Channel[] = [],
): string | undefined {
  return (
    factOf(at, 'weir-key') ??
    keyOf(
      codecs,
      at,
      channels.find(({ name }) => name === factOf(at, 'weir-topic')),
    )
  )
}

/** May throw `Pending`. */
export function matches(codecs: Codecs, at: RecordCursor, filter: LetterFilter): boolean {
  const { keys, error, since = -Infinity, until = Infinity } = filter
  if (at.timestamp < since || at.timestamp >= until) return false
  if (error !== undefined && !factOf(at, 'weir-reason')?.toLowerCase().includes(error.toLowerCase()))
    return false
  return !keys || keys.includes(letterKey(codecs, at, filter.channels) ?? '')
}

function factOf(at: RecordCursor, wanted: string): string | undefined {
  // Those before the last `weir-format` are the original record's.
  const found = at.headers().findLast(([name]) => name === wanted || name === 'weir-format')
  return found?.[0] === wanted ? found[1]?.toString() : undefined
}
