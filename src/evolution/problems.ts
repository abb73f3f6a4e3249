// Judges a schema against its earlier versions, in the words of someone who has just changed it.
import type { Conflict } from '../codecs/conflict.js'
import { conflictsOf } from './conflicts.js'
import type { Level } from './levels.js'

/** Backward: the new schema reads old records. Forward: subscribers on the old schema read new records. */
export type Direction = 'backward' | 'forward'

export interface Version {
  /** Such as `version 3`. */
  readonly label: string
  readonly definition: unknown
}

export interface Problem {
  readonly path: string
  readonly direction: Direction
  readonly against: string
  readonly reason: string
  readonly fix: string
}

/** `versions` has the latest first. */
export function problemsOf(
  definition: unknown,
  versions: readonly Version[],
  level: Level,
  compare: (writer: never, reader: never) => Conflict[] = conflictsOf,
): Problem[] {
  const problems = new Map<string, Problem>()
  const [latest] = versions
  for (const direction of directionsOf(level)) {
    const between = (older: unknown, newer: unknown): Conflict[] =>
      direction === 'backward'
        ? compare(older as never, newer as never)
        : compare(newer as never, older as never)
    for (const version of level.endsWith('_TRANSITIVE') ? versions : versions.slice(0, 1)) {
      const conflicts = between(version.definition, definition)
      if (conflicts.length === 0) continue
      // A break that was made earlier is not this change's, and must not block every later one.
      if (version !== latest && between(version.definition, latest!.definition).length > 0) continue
      for (const conflict of conflicts) {
        const { kind, path } = conflict
        const key =
          kind === 'symbols' || kind === 'branch' ? `${direction} ${kind} ${path}` : `${kind} ${path}`
        const [reason, fix] = explain(conflict, direction)
        if (!problems.has(key)) problems.set(key, { path, direction, against: version.label, reason, fix })
      }
    }
  }
  return [...problems.values()]
}

export function problemText({ path, against, reason, fix }: Problem): string {
  return `${path} ${reason} (against ${against}). ${fix}.`
}

function directionsOf(level: Level): Direction[] {
  const both: Direction[] = ['backward', 'forward']
  return both.filter((direction) => level.startsWith('FULL') || level.startsWith(direction.toUpperCase()))
}

function explain({ kind, written, read }: Conflict, direction: Direction): [reason: string, fix: string] {
  const backward = direction === 'backward'
  const [was, is] = backward ? [written, read] : [read, written]
  const harm = backward
    ? 'old records cannot be read'
    : 'subscribers on the old schema cannot read new records'
  const newField = 'Keep it as it was, and add a new field with a default'
  switch (kind) {
    case 'field':
      return backward
        ? [`is new and has no default, so ${harm}`, 'Add a default']
        : [`is gone and had no default, so ${harm}`, 'Keep the field under that name']
    case 'symbols':
      return backward
        ? [`has lost ${written}, so ${harm}`, 'Keep the symbols, or give the enum a default']
        : [
            `has gained ${written} and the enum had no default, so ${harm}`,
            'Add a new field with a default. An enum can grow only if it has always had a default',
          ]
    case 'branch':
      return [`can ${backward ? 'no longer' : 'now'} be ${written}, so ${harm}`, newField]
    case 'name':
      return [
        `was ${was} and is now ${is}, so ${harm}`,
        backward ? 'Keep the name' : 'Keep the name: an alias helps only those who have the new schema',
      ]
    case 'meaning':
      return [`was ${was} and is now ${is}, so the same bytes would be another value, or not fit`, newField]
    default:
      return [`was ${was} and is now ${is}, so ${harm}`, newField]
  }
}
