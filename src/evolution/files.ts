// Pairs today's schema files with those of earlier commits. A schema is known by its name, wherever it is kept.
import { isDeepStrictEqual } from 'node:util'
import type { OtherSchema } from '../codecs/schema-files.js'
import type { Level } from './levels.js'
import { problemsOf, type Problem, type Version } from './problems.js'
import { answersTo, shapeOf, type Shape } from './shapes.js'

export interface FileSchema {
  readonly file: string
  readonly definition: unknown
}

export interface Revision {
  readonly label: string
  readonly schemas: readonly FileSchema[]
  /** Those of Protobuf and JSON Schema. */
  readonly others?: readonly OtherSchema[]
}

export interface FileVerdict {
  readonly name: string
  readonly file: string
  readonly status: 'new' | 'unchanged' | 'compatible' | 'incompatible' | 'removed'
  readonly problems: readonly Problem[]
}

interface Entry extends FileSchema {
  readonly shape: Shape
  /** The full names that it defines or uses. */
  readonly names: ReadonlyMap<string, Shape>
}

/** `revisions` has the one to compare with first, and then those before it. */
export function compareFiles(
  schemas: readonly FileSchema[],
  revisions: readonly Revision[],
  level: Level,
): FileVerdict[] {
  const current = schemas.map(entryOf)
  const history = revisions.map(({ label, schemas }) => ({ label, entries: schemas.map(entryOf) }))
  const lines = current.map((entry) => ({ entry, oldest: entry, versions: [] as (Version & Entry)[] }))
  let later = current
  for (const { label, entries } of history) {
    for (const line of lines) {
      const earlier = predecessor(line.oldest, entries, later)
      if (!earlier) continue
      line.oldest = earlier
      if (!isDeepStrictEqual(earlier.definition, line.versions.at(-1)?.definition))
        line.versions.push({ ...earlier, label })
    }
    later = entries
  }

  const verdicts = lines.map(({ entry, versions }): FileVerdict => {
    const same = isDeepStrictEqual(entry.definition, versions[0]?.definition)
    const problems = same ? [] : problemsOf(entry.definition, versions, level)
    const changed = problems.length > 0 ? 'incompatible' : 'compatible'
    const status = versions.length === 0 ? 'new' : same ? 'unchanged' : changed
    return { name: nameOf(entry), file: entry.file, status, problems }
  })
  const [base] = history
  const kept = new Set(lines.map(({ versions }) => versions[0]?.shape))
  const gone = (base?.entries ?? []).filter(
    ({ shape }) => !kept.has(shape) && !current.some(({ names }) => names.has(shape.fullName ?? '')),
  )
  return [...verdicts, ...gone.map((entry) => removal(nameOf(entry), entry.file, base!.label, level))]
}

function entryOf({ file, definition }: FileSchema): Entry {
  const names = new Map<string, Shape>()
  return { file, definition, shape: shapeOf(definition, names), names }
}

function nameOf({ shape, file }: Entry): string {
  return shape.fullName ?? file
}

/** `peers` are the schemas of the same commit as `entry`. */
function predecessor(entry: Entry, earlier: readonly Entry[], peers: readonly Entry[]): Entry | undefined {
  const named = (one: Entry, other: Entry): boolean => nameOf(one) === nameOf(other)
  const stayed = (one: Entry, other: Entry): boolean => named(one, other) && one.file === other.file
  const same = earlier.find((old) => stayed(old, entry))
  if (same) return same
  // What is still in its place has not become this one: this is a `.v2` beside it.
  const left = earlier.filter((old) => !peers.some((peer) => stayed(old, peer)))
  const unclaimed = left.filter((old) => !peers.some((peer) => named(old, peer)))
  return (
    left.find((old) => isDeepStrictEqual(old.definition, entry.definition)) ??
    left.find((old) => named(old, entry)) ??
    unclaimed.find((old) => entry.shape.name !== undefined && answersTo(entry.shape, old.shape)) ??
    unclaimed.find((old) => old.file === entry.file)
  )
}

/** It fails the check, as a schema that has changed both its name and its file would otherwise pass as new. */
export function removal(name: string, file: string, against: string, level: Level): FileVerdict {
  const problem: Problem = {
    path: name,
    direction: 'backward',
    against,
    reason: 'is gone, and topics may still hold its records',
    fix: 'Keep it until no topic uses it',
  }
  return {
    name,
    file,
    status: 'removed',
    problems: level === 'NONE' ? [] : [problem],
  }
}
