// Avro's rules for reading one schema as another, and the changes of meaning that those rules let through.
import { PROMOTIONS } from '../avro/matching.js'
import type { Conflict } from '../codecs/conflict.js'
import { answersTo, shapeOf, type Shape } from './shapes.js'

/** The others are ignored, as the specification asks. */
const LOGICAL =
  /^(int (date|time-millis)|long (time-micros|(local-)?timestamp-(millis|micros|nanos))|bytes (big-)?decimal|fixed (decimal|uuid|duration)|string uuid)$/

/** Empty if every value of `writer` can be read as `reader`, and means the same. Both must stand alone. */
export function conflictsOf(writer: unknown, reader: unknown): Conflict[] {
  const conflicts: Conflict[] = []
  // Each pair of records is looked at once, which also ends recursion.
  const seen = new Map<Shape, Set<Shape>>()

  function compare(from: Shape, to: Shape, path: string): void {
    const add = (kind: Conflict['kind'], written = describe(from), read = describe(to), at = path): void =>
      void conflicts.push({ kind, path: at, written, read })

    if (from.kind === 'union' || to.kind === 'union') {
      for (const branch of branchesOf(from)) {
        const match = branchFor(branch, branchesOf(to))
        if (match) compare(branch, match, path)
        else add('branch', describe(branch))
      }
      return
    }
    if (from.kind !== to.kind && !promotes(from, to)) return add('type')
    if (!answersTo(to, from)) add('name')
    if (!keepsMeaning(from, to)) add('meaning')
    if (from.kind === 'fixed' && from.json.size !== to.json.size)
      add('size', `${from.json.size} bytes`, `${to.json.size} bytes`)
    if (from.inner[0]) compare(from.inner[0], to.inner[0]!, path + (from.kind === 'array' ? '[]' : '{}'))
    if (from.kind === 'enum') {
      const unknown = lostSymbols(from, to)
      if (unknown.length > 0) add('symbols', unknown.join(', '))
    }
    if (from.kind !== 'record' || seen.get(from)?.has(to)) return
    seen.set(from, (seen.get(from) ?? new Set<Shape>()).add(to))
    const written = new Map(from.fields.map((field) => [field.name, field.shape]))
    for (const { name, aliases, hasDefault, shape } of to.fields) {
      const source = [name, ...aliases].map((each) => written.get(each)).find(Boolean)
      if (source) compare(source, shape, `${path}.${name}`)
      else if (!hasDefault) add('field', 'nothing', describe(shape), `${path}.${name}`)
    }
  }

  const root = shapeOf(reader)
  compare(shapeOf(writer), root, root.name ?? 'the value')
  return conflicts
}

function branchesOf(shape: Shape): Shape[] {
  return shape.kind === 'union' ? shape.inner : [shape]
}

function branchFor(written: Shape, branches: readonly Shape[]): Shape | undefined {
  const alike = branches.filter(({ kind }) => kind === written.kind)
  return (
    alike.find(({ fullName }) => fullName === written.fullName) ??
    alike.find((branch) => answersTo(branch, written)) ??
    branches.find((branch) => promotes(written, branch))
  )
}

function promotes(from: Shape, to: Shape): boolean {
  return PROMOTIONS[from.kind]?.includes(to.kind) ?? false
}

function lostSymbols(from: Shape, to: Shape): string[] {
  type Enum = { symbols: string[]; default?: string }
  const { symbols, default: fallback } = to.json as Enum
  return fallback === undefined ? (from.json as Enum).symbols.filter((one) => !symbols.includes(one)) : []
}

function logicalOf({ kind, json }: Shape): string | undefined {
  return LOGICAL.test(`${kind} ${json.logicalType}`) ? json.logicalType : undefined
}

function keepsMeaning(from: Shape, to: Shape): boolean {
  const [written, read] = [logicalOf(from), logicalOf(to)]
  if (written === 'decimal' && read === 'decimal')
    return (from.json.scale ?? 0) === (to.json.scale ?? 0) && from.json.precision! <= to.json.precision!
  if (written === read) return true
  // Saying what a number or a text stands for, or ceasing to, leaves it the same number or text.
  return !(written && read) && [from, to].every(({ kind }) => kind !== 'bytes' && kind !== 'fixed')
}

function describe(shape: Shape): string {
  const logical = logicalOf(shape)
  if (logical === 'decimal') return `decimal(${shape.json.precision}, ${shape.json.scale ?? 0})`
  if (shape.kind === 'union') return shape.inner.map(describe).join(' or ') || 'an empty union'
  return logical ?? (shape.name ? `${shape.kind} ${shape.name}` : shape.kind)
}
