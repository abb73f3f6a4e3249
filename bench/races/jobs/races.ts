// The jobs of ../rows/. java/Races.java has each of them in Kafka Streams.
import { filter, merge, type Observable } from 'rxjs'
import { aggregate, job, join, perKey, publishTo, table, topic, type Message } from 'weir-streams'
import { COUNT, ITEM, LARGE, MANY_JOBS, namesUnder, WINDOW_MS, type Item } from '../declarations.js'

const names = namesUnder(process.env.BENCH_SHARED ?? '', process.env.BENCH_OWN ?? '')
const events = topic(names.events, ITEM)
const live = topic(names.live, ITEM)
const outputOf = (name: string) => topic(names.output(name), ITEM)

export const large = job({
  name: names.job('filter'),
  from: { events },
  run: ({ events }) =>
    events.pipe(
      filter(({ value }) => value.amount > LARGE),
      publishTo(outputOf('filter')),
    ),
})

export const joined = job({
  name: names.job('join'),
  from: { events, refs: table(names.refs, ITEM) },
  run: ({ events, refs }) =>
    events.pipe(
      join(refs, { on: ({ value }) => value.ref, deadline: '1h' }),
      publishTo(outputOf('join'), ({ value, joined }) => ({
        ...value,
        amount: value.amount + joined.amount,
      })),
    ),
})

export const windowed = job({
  name: names.job('window'),
  from: { events },
  run: ({ events }) =>
    events.pipe(
      aggregate(
        table(names.table('window'), COUNT),
        { window: `${WINDOW_MS}ms`, grace: `${WINDOW_MS}ms` },
        (row) => ({
          count: (row?.count ?? 0) + 1,
        }),
      ),
    ),
})

/** Counts each key's events, and answers a live one with its count as the version. */
function count(name: string, all: Observable<Message<Item>>) {
  const output = outputOf(name)
  return all.pipe(
    perKey({
      state: table(names.table(name), COUNT),
      onMessage({ topic, value }, { state, setState, publish }) {
        const count = (state?.count ?? 0) + 1
        setState({ count })
        if (topic === live.name) publish(output, { ...value, version: count })
      },
    }),
  )
}

export const withHistory = job({
  name: names.job('history'),
  from: { live, events },
  run: ({ live, events }) => count('history', merge(live, events)),
})

export const [first, second, third, fourth, fifth, sixth, seventh, eighth] = Array.from(
  { length: MANY_JOBS },
  (_, at) =>
    job({
      name: names.job(`counter-${at}`),
      from: { live },
      run: ({ live }) => count(`counter-${at}`, live),
    }),
)
