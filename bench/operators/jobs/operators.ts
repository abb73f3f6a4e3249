// One job for each case in ../cases.ts. Each ends in a table, which is what gets checked.
import { filter, type Observable } from 'rxjs'
import * as weir from 'weir-streams'
import { webhook } from 'weir-streams/webhook'
import * as bench from '../declarations.js'

type Event = weir.Message<bench.Item>
type Source = Observable<Event>

const fold = <M extends Event>(name: string, amountOf = (event: M) => event.value.amount) =>
  weir.foldInto(bench.totals(name), (row, event: M) => bench.addInOrder(row, amountOf(event)))

const over = (input: string, name: string, run: (events: Source, name: string) => Observable<unknown>) =>
  weir.job({
    name: bench.PREFIX + name,
    from: { events: bench.items(input) },
    run: ({ events }) => run(events, name),
  })

/** One operator, and then the fold. */
const through = (input: string, name: string, operator: () => (events: Source) => Source) =>
  over(input, name, (events) => events.pipe(operator(), fold(name)))

const joining = (
  name: string,
  [left, right]: [string, string],
  options: { on?: (event: Event) => string; version?: (event: Event) => number } = {},
) =>
  weir.job({
    name: bench.PREFIX + name,
    from: { events: bench.items(left), rows: bench.items(right) },
    run: ({ events, rows }) =>
      events.pipe(
        weir.join(rows, { ...options, deadline: '1h' }),
        fold(name, ({ value, joined }) => value.amount + joined.amount),
      ),
  })

const on = ({ value }: Event) => value.ref
const gate = () => weir.inVersionOrder<Event>({ deadline: '1h' })
const quickEffect = () => weir.effect<Event>(() => Promise.resolve(), { concurrency: bench.CONCURRENCY })

export const plain = over('events', 'fold', (events, name) => events.pipe(fold(name)))
export const ordered = through('events', 'inVersionOrder', gate)
export const dropStale = through('events', 'dropStale', () => weir.dropStale())
export const dedupe = through('events', 'dedupe', () => weir.dedupe({ within: '1h' }))
export const effect = through('events', 'effect', quickEffect)
export const hook = through('events', 'webhook', () =>
  webhook({ url: process.env.BENCH_ENDPOINT, secret: `whsec_${'A'.repeat(32)}` }),
)
export const byKey = joining('join-key', ['events', 'rows'])
export const byForeignKey = joining('join-foreign', ['events', 'refs'], { on })
export const byVersion = joining('join-version', ['events', 'ref-versions'], {
  on,
  version: ({ value }) => bench.wantedVersion(value),
})

export const rekey = over('events', 'rekey', (events, name) =>
  events.pipe(
    weir.rekey(on),
    weir.foldInto(bench.totals(name), (row, { value }) => bench.add(row, value.amount)),
  ),
)

export const aggregate = over('events', 'aggregate', (events, name) =>
  events.pipe(
    weir.aggregate(bench.totals(name), { window: `${bench.WINDOW_MS}ms`, grace: '1m' }, (row, { value }) =>
      bench.addInOrder(row, value.amount),
    ),
  ),
)

// Every message moves its key's timer, and the last one lets it fire.
export const perKey = over('events', 'perKey', (events, name) =>
  events.pipe(
    weir.perKey({
      state: bench.totals(name),
      onMessage({ value }, { state, setState, setTimer }) {
        setState(bench.addInOrder(state, value.amount))
        setTimer('quiet', value.version === bench.VERSIONS ? '0ms' : '1h')
      },
      onTimer: (_, { state, setState }) => setState({ ...state!, sum: -Math.abs(state!.sum) }),
    }),
  ),
)

export const enrich = over('events', 'enrich', (events, name) =>
  events.pipe(
    weir.enrich(({ value }) => Promise.resolve(value.amount), { concurrency: bench.CONCURRENCY }),
    fold(name, ({ enriched }) => enriched),
  ),
)

export const publishTo = over('events', 'publishTo', (events) =>
  events.pipe(
    weir.publishTo(bench.items('published'), ({ value: { version, ref, amount } }) => ({
      version,
      ref,
      amount,
    })),
  ),
)
export const published = over('published', 'published', (events) => events.pipe(fold('publishTo')))

export const branch = over('events', 'branch', (events, name) =>
  events.pipe(
    weir.branch(
      (all) => all.pipe(filter(({ value }) => value.amount % 2 === 0)),
      (all) => all.pipe(filter(({ value }) => value.amount % 2 === 1)),
    ),
    fold(name),
  ),
)

export const poisoned = over('events', 'poison', (events, name) =>
  events.pipe(
    fold(name, ({ value }) => {
      if (bench.isPoisonous(value)) throw new Error('poisonous')
      return value.amount
    }),
  ),
)

export const slowEffect = through('one-partition', 'slow-effect', () =>
  weir.effect(bench.slowCall, { concurrency: bench.CONCURRENCY }),
)

export const hot = through('hot', 'hot-key', gate)
export const hotEffect = through('hot', 'hot-effect', quickEffect)
export const early = through('early', 'half-early', gate)
export const released = through('first-last', 'parked-released', gate)
export const expired = through('no-first', 'parked-expired', () => weir.inVersionOrder({ deadline: '1ms' }))
export const popular = joining('popular-key', ['waiters', 'popular'], { on })
