import type { Figures } from '../../src/runtime/tally.js'
import * as bench from './declarations.js'
import { timeOf, type InputName, type Inputs } from './inputs.js'

type Rows = Map<string, bench.Total>

export interface Case {
  /** Of its job in jobs/, and of its table. */
  readonly name: string
  readonly label: string
  /** The first is the one whose events are counted. */
  readonly inputs: readonly [InputName, ...InputName[]]
  /** An input that is written only once the job has gone idle without it. Both runs count. */
  readonly late?: InputName
  /** A job that turns the output into the table, and is not timed. */
  readonly checker?: string
  rows(events: readonly bench.Item[], inputs: Inputs): Rows
  /** What the job must report, apart from no dead letters. */
  figures?(events: readonly bench.Item[]): Partial<Figures>
}

type KeyOf = (event: bench.Item, at: number) => string
const ownKey: KeyOf = (event) => event.key

function totalsOf(
  events: readonly bench.Item[],
  { keyOf = ownKey, amountOf = (event: bench.Item) => event.amount, add = bench.addInOrder } = {},
): Rows {
  const rows: Rows = new Map()
  events.forEach((event, at) => rows.set(keyOf(event, at), add(rows.get(keyOf(event, at)), amountOf(event))))
  return rows
}

type Model = Case['rows']
const all: Model = (events) => totalsOf(events)
const distinct: Model = (events) => totalsOf([...new Set(events)].sort((a, b) => a.version - b.version))
const joined =
  (input: InputName, wanted: (event: bench.Item) => string): Model =>
  (events, inputs) => {
    const amounts = new Map(inputs[input].map((row) => [`${row.key} ${row.version}`, row.amount]))
    return totalsOf(events, { amountOf: (event) => event.amount + amounts.get(wanted(event))! })
  }
const windowed: Model = (events) => {
  const startOf = (time: number) => new Date(time - (time % bench.WINDOW_MS)).toISOString()
  return totalsOf(events, { keyOf: ({ key }, at) => `${key}@${startOf(timeOf('events', at))}` })
}
const negated: Model = (events) =>
  new Map([...totalsOf(events)].map(([key, { count, sum }]) => [key, { count, sum: -sum }]))

const entry = (name: string, label: string, rows: Model, more: Partial<Case> = {}): Case => ({
  name,
  label,
  inputs: ['events'],
  rows,
  ...more,
})
const called: Case['figures'] = (events) => ({ called: events.length })

export const CASES: readonly Case[] = [
  entry('fold', 'foldInto alone', all),
  entry(
    'poison',
    'foldInto, 1% poisonous',
    (events) => totalsOf(events.filter((event) => !bench.isPoisonous(event))),
    { figures: (events) => ({ deadLettered: events.filter(bench.isPoisonous).length }) },
  ),
  entry('inVersionOrder', 'inVersionOrder', distinct),
  entry('dropStale', 'dropStale', distinct),
  entry('dedupe', 'dedupe', distinct),
  entry(
    'join-key',
    'join by key',
    joined('rows', ({ key }) => `${key} 1`),
    { inputs: ['events', 'rows'] },
  ),
  entry(
    'join-foreign',
    'join by foreign key',
    joined('refs', ({ ref }) => `${ref} 1`),
    { inputs: ['events', 'refs'] },
  ),
  entry(
    'join-version',
    'join by foreign key and version',
    joined('ref-versions', (event) => `${event.ref} ${bench.wantedVersion(event)}`),
    { inputs: ['events', 'ref-versions'] },
  ),
  entry('rekey', 'rekey', (events) => totalsOf(events, { keyOf: ({ ref }) => ref, add: bench.add })),
  entry('aggregate', 'aggregate', windowed),
  entry('perKey', 'perKey with timers', negated),
  entry('enrich', 'enrich, instant call', all, { figures: called }),
  entry('effect', 'effect, instant call', all, { figures: called }),
  entry('webhook', 'webhook', all, { figures: called }),
  entry('publishTo', 'publishTo', all, { inputs: ['events', 'published'], checker: 'published' }),
  entry('branch', 'branch', all),
  entry('slow-effect', 'effect, 5 ms call, one partition', all, {
    inputs: ['one-partition'],
    figures: called,
  }),
  entry('hot-key', 'inVersionOrder, one key', all, { inputs: ['hot'] }),
  entry('hot-effect', 'effect, one key', all, { inputs: ['hot'], figures: called }),
  entry('half-early', 'inVersionOrder, half early', distinct, {
    inputs: ['early'],
    figures: (events) => ({ released: events.length / 2 }),
  }),
  entry('parked-released', 'parked under one key, released', distinct, {
    inputs: ['first-last'],
    figures: (events) => ({ released: events.length - 1 }),
  }),
  entry('parked-expired', 'parked under one key, expired', () => new Map(), {
    inputs: ['no-first'],
    figures: (events) => ({ deadLettered: events.length }),
  }),
  entry(
    'popular-key',
    'join, all waiting for one row',
    joined('popular', () => 'popular 1'),
    { inputs: ['waiters'], late: 'popular', figures: (events) => ({ released: events.length }) },
  ),
]
