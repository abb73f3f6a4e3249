import { inspect } from 'node:util'
import { sourceOf } from '../client/shown-record.js'
import type { Rig } from './rig.js'

/** What a run has left behind: a text for each place, such as a row. Nothing in it depends on partitions. */
export type Outcome = ReadonlyMap<string, string>

export interface Difference {
  readonly place: string
  readonly expected: string | undefined
  readonly got: string | undefined
}

const FILLED_ID = /[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-a[\da-f]{3}-[\da-f]{12}/g
const WHOLE = {
  depth: null,
  maxArrayLength: null,
  maxStringLength: null,
  breakLength: Infinity,
  compact: true,
}

export function show(value: unknown): string {
  return inspect(value, { ...WHOLE, sorted: true })
}

export function outcomeOf(rig: Rig): Outcome {
  const { context, outputs, addedTopics } = rig.simulation
  const { tables } = context.topology
  const topics = [...context.topology.topics, ...addedTopics]
  const outcome = new Map<string, string>()
  const add = (where: string, key: unknown, value: unknown): void => {
    const place = `${where}, key ${show(key)}`
    outcome.set(place, outcome.has(place) ? `${outcome.get(place)}, ${comparable(value)}` : comparable(value))
  }

  for (const table of tables)
    for (const [key, row] of rig.rows(sourceOf(table))) add(`table ${table.name}`, key, row)
  for (const topic of new Map(topics.map((topic) => [topic.name, topic])).values()) {
    for (const { key, value } of rig.read(sourceOf(topic))) add(`topic ${topic.name}`, key, value)
  }
  for (const { headers, key, value, valueBase64 } of rig.deadLetters()) {
    outcome.set(
      `${headers['weir-topic']}, key ${show(key)}, ${comparable(valueBase64 ?? value)}`,
      'a dead letter',
    )
  }
  if (tables.length + topics.length > 0) return outcome

  // Where a batch ends is no part of the result, and outputs with no key have no order.
  const emitted = outputs.flat().map(withoutPositions)
  const keyOf = (output: unknown): unknown => (output as { key?: unknown } | undefined)?.key
  for (const output of emitted) if (keyOf(output) !== undefined) add('outputs', keyOf(output), output)
  const keyless = emitted.filter((output) => keyOf(output) === undefined).map(comparable)
  return keyless.length > 0 ? outcome.set('outputs', keyless.sort().join(', ')) : outcome
}

export function differences(expected: Outcome, got: Outcome): Difference[] {
  return [...new Set([...expected.keys(), ...got.keys()])]
    .map((place) => ({ place, expected: expected.get(place), got: got.get(place) }))
    .filter(({ expected, got }) => expected !== got)
}

/** Like `show`, without the ids that Weir derives from positions. */
function comparable(value: unknown): string {
  return show(value).replace(FILLED_ID, '<filled in>')
}

/** Also drops symbols, under which the runtime keeps its own notes on a message. */
function withoutPositions(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutPositions)
  if (typeof value !== 'object' || value === null) return value
  const isMessage = 'topic' in value && 'partition' in value && 'offset' in value
  if (!isMessage && Object.getPrototypeOf(value) !== Object.prototype) return value
  const kept = Object.entries(value).filter(
    ([name, field]) => field !== undefined && !(isMessage && (name === 'partition' || name === 'offset')),
  )
  return Object.fromEntries(kept.map(([name, field]) => [name, withoutPositions(field)]))
}
