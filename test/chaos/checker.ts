// Works out from the input what each job must have made, and compares. It imports nothing of Weir's.
import { NO_ROW } from './workload.js'

export type Kind =
  | 'lost'
  | 'repeated'
  | 'reordered'
  | 'wrong'
  | 'aborted-but-visible'
  | 'uncommitted-effect'
  | 'open-transaction'
  | 'stuck'
  | 'stopped'
  /** Faults that are not Weir's. They fail a round too, as it has then proved nothing. */
  | 'kafka'
  | 'harness'

export interface Finding {
  kind: Kind
  text: string
}
export interface Input {
  topic: string
  key: string
  version: number
  n: number
  row: string
  row_version: number
  due: number
}
export interface Result {
  key: string
  n: number
  detail: string
}
export interface Tally {
  count: number
  digest: number
}
export interface Call {
  key: string
  n: number
  nonce?: string
  idempotencyKey: string
  at: number
}

/** What a round left behind. Records are the committed ones, in each partition's order. */
export interface History {
  inputs: Input[]
  ordered: Result[]
  joined: Result[]
  fired: Result[]
  chains: [string, Tally][]
  counts: [string, Tally][]
  deadLetters: (Input & { epoch: string })[]
  calls: Call[]
  /** The events whose cache entries are gone. */
  invalidated: number[]
  /** A deadline that was set by a clock that ran ahead is not due yet. */
  clockRanAhead: boolean
  /** Of the job with the effect: when each began, and the last input that had been sent by its end. */
  rewinds: { at: number; lastInput: number }[]
}

export function check(history: History): Finding[] {
  const of = (...topics: string[]) => history.inputs.filter(({ topic }) => topics.includes(topic))
  const events = of('narrow', 'wide').sort((a, b) => a.version - b.version)
  const visits = of('visits').filter(({ row }) => row !== NO_ROW)
  const rows = new Map(of('rows').map(({ key, version, n }) => [`${key}@${version}`, String(n)]))
  const rowOf = new Map(visits.map(({ n, row, row_version }) => [n, rows.get(`${row}@${row_version}`)]))
  const chains = new Map<string, Tally>()
  const counts = new Map<string, Tally>()
  for (const event of events) {
    extendChain(chains, event)
    const { count = 0, digest = 0 } = counts.get(String(event.n % 50)) ?? {}
    counts.set(String(event.n % 50), { count: count + 1, digest: digest + event.n })
  }
  const timed = visits.filter(({ due }) => due > 0)
  return [
    ...exactlyOnce('ordered', events, history.ordered),
    ...inOrder('ordered', history.ordered),
    ...exactlyOnce('joined', visits, history.joined),
    ...inOrder('joined', history.joined),
    ...report(
      'wrong',
      'joined rows',
      history.joined.filter(({ n, detail }) => n > 0 && rowOf.get(n) !== detail),
    ),
    ...exactlyOnce('fired', timed, history.fired),
    ...sameTable('chains', chains, history.chains),
    ...sameTable('counts', counts, history.counts),
    ...checkDeadLetters(
      of('visits').filter(({ row }) => row === NO_ROW),
      history,
    ),
    ...checkCalls(events, history),
    ...exactlyOnce(
      'invalidations',
      events,
      history.invalidated.map((n) => ({ n })),
    ),
  ]
}

export function extendChain(chains: Map<string, Tally>, { key, n }: Input): void {
  const { count = 0, digest = 0 } = chains.get(key) ?? {}
  chains.set(key, { count: count + 1, digest: (31 * digest + n) % (1e9 + 7) })
}

export function exactlyOnce(name: string, expected: { n: number }[], actual: { n: number }[]): Finding[] {
  const wanted = new Set(expected.map(({ n }) => n))
  const seen = new Set<number>()
  const again = actual.filter(({ n }) => seen.has(n) || !seen.add(n))
  return [
    ...report(
      'lost',
      name,
      expected.filter(({ n }) => !seen.has(n)),
    ),
    ...report('repeated', name, again),
    ...report(
      'aborted-but-visible',
      name,
      actual.filter(({ n }) => n < 0),
    ),
    ...report(
      'wrong',
      name,
      actual.filter(({ n }) => n >= 0 && !wanted.has(n)),
    ),
  ]
}

/** `rows` has each key's last row in each partition, so a key that is there twice was written to two. */
export function sameTable(name: string, expected: Map<string, Tally>, rows: [string, Tally][]): Finding[] {
  const actual = new Map(rows)
  const pairs = [...new Set([...expected.keys(), ...actual.keys()])]
    .map((key) => ({ key, is: actual.get(key), should: expected.get(key) }))
    .filter(({ is, should }) => is?.count !== should?.count || is?.digest !== should?.digest)
  const by = (sign: number) =>
    pairs.filter(({ is, should }) => Math.sign((is?.count ?? 0) - (should?.count ?? 0)) === sign)
  return [
    ...report('lost', name, by(-1)),
    ...report('repeated', name, by(1)),
    ...report('wrong', name, by(0)),
    ...report(
      'wrong',
      `${name}, in two partitions`,
      rows.filter(([key, row]) => actual.get(key) !== row),
    ),
  ]
}

/** Within a key, `n` rises with the version and with the offset. Repeats are judged elsewhere. */
function inOrder(name: string, results: { key: string; n: number }[]): Finding[] {
  const seen = new Set<number>()
  const last = new Map<string, number>()
  const overtaken = results
    .filter(({ n }) => n > 0 && !seen.has(n) && seen.add(n))
    .filter(({ key, n }) => n < (last.get(key) ?? 0) || !last.set(key, n))
  return report('reordered', name, overtaken)
}

/** A rewind takes dead letters back, but leaves their records. So a visit may have one in each epoch. */
function checkDeadLetters(strays: Input[], { deadLetters, clockRanAhead }: History): Finding[] {
  const epochs = [...new Set(deadLetters.map(({ epoch }) => epoch))]
  const inEach = epochs.flatMap((one) =>
    exactlyOnce(
      'dead letters',
      strays,
      deadLetters.filter(({ epoch }) => epoch === one),
    ),
  )
  const inAny = clockRanAhead ? [] : exactlyOnce('dead letters', strays, deadLetters)
  return [...inEach.filter(({ kind }) => kind !== 'lost'), ...inAny.filter(({ kind }) => kind === 'lost')]
}

/** Calls may repeat, under one idempotency key. Each one's nonce was published in the transaction that queued it. */
function checkCalls(events: Input[], { calls, ordered, rewinds }: History): Finding[] {
  // A replay makes a call that was still owed with a new nonce, and does not publish its event again.
  const replayed = ({ n, at }: Call) => rewinds.some((rewind) => rewind.at < at && n <= rewind.lastInput)
  const committed = new Set(ordered.map(({ detail }) => detail))
  const first = new Map<number, Call>()
  for (const call of calls.toSorted((a, b) => a.at - b.at)) if (!first.has(call.n)) first.set(call.n, call)
  const owner = new Map(calls.map(({ idempotencyKey, n }) => [idempotencyKey, n]))
  const misnamed = calls.filter(
    ({ n, idempotencyKey }) =>
      first.get(n)!.idempotencyKey !== idempotencyKey || owner.get(idempotencyKey) !== n,
  )
  return [
    ...exactlyOnce('effects', events, [...first.values()]),
    ...inOrder('effects', [...first.values()]),
    ...report(
      'uncommitted-effect',
      'effects',
      calls.filter((call) => !committed.has(call.nonce!) && !replayed(call)),
    ),
    ...report('wrong', 'idempotency keys', misnamed),
  ]
}

function report(kind: Kind, name: string, cases: unknown[]): Finding[] {
  return cases.length > 0
    ? [{ kind, text: `${name}: ${cases.length}, such as ${JSON.stringify(cases.slice(0, 2))}` }]
    : []
}
