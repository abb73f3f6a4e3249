// Every operator that stores something. An event's key says which of them it goes through.
import { filter, map } from 'rxjs'
import * as weir from 'weir-streams'
import { events, labels, menus, ordered, Trace, traces, windows } from '../schemas/topics.js'

const AGES = '36500d'
const forEver = { attempts: Infinity, delay: '30s' }

const only = (kind) => filter(({ key }) => key.startsWith(kind))
const trace = (row, { value }) => ({ seen: row ? `${row.seen} ${value.text}` : value.text })
const say = (text) => map((message) => ({ ...message, value: { ...message.value, text: text(message) } }))
const nothing = filter(() => false)

/** While a set is written, this leaves work unfinished. */
function stall() {
  if (process.env.STALL) throw new Error('stalled')
  return 'done'
}

export default weir.job({
  name: 'all',
  from: { events, menus, labels },
  retry: { attempts: 1000, delay: '30s' },
  history: { every: AGES, keep: AGES },
  run: ({ events, menus, labels }) =>
    events.pipe(
      weir.branch(
        (all) =>
          all.pipe(
            only('order'),
            weir.inVersionOrder({ deadline: AGES }),
            weir.foldInto(ordered, trace),
            nothing,
          ),
        (all) =>
          all.pipe(
            only('window'),
            weir.aggregate(windows, { window: '1m', grace: '1m', keep: AGES }, trace),
            nothing,
          ),
        (all) => all.pipe(only('stale'), weir.dropStale()),
        (all) => all.pipe(only('once'), weir.dedupe({ within: AGES })),
        (all) =>
          all.pipe(only('by'), weir.dedupe({ name: 'by', within: AGES, by: ({ value }) => value.text })),
        (all) =>
          all.pipe(
            only('menu'),
            map((message) => ({ ...message, added: new Map([['x', [1n, new Date(0), Buffer.from('b')]]]) })),
            weir.join(menus, {
              on: ({ value }) => value.text,
              version: ({ value }) => value.version,
              keep: AGES,
              deadline: AGES,
            }),
            say(
              ({ joined, added }) =>
                `${joined.text}${JSON.stringify(added.get('x').map((part) => String(part.valueOf())))}`,
            ),
          ),
        (all) =>
          all.pipe(
            only('label'),
            weir.join(labels, { name: 'label', keep: AGES, deadline: AGES }),
            say(({ joined }) => joined.seen),
          ),
        (all) =>
          all.pipe(
            only('timer'),
            weir.perKey({
              state: Trace,
              onMessage({ value }, { setState, setTimer }) {
                setState({ seen: value.text })
                setTimer('ring', '1d')
              },
              onTimer: (name, { state, emit }) => emit({ text: `${name}:${state.seen}` }),
            }),
          ),
        (all) =>
          all.pipe(
            only('enrich'),
            weir.enrich(async () => stall(), { retry: forEver }),
          ),
        (all) =>
          all.pipe(
            only('effect'),
            weir.effect(async () => void stall(), { retry: forEver }),
          ),
        (all) =>
          all.pipe(
            only('retry'),
            say(({ value }) => `${value.text}:${stall()}`),
          ),
        (all) =>
          all.pipe(
            only('letter'),
            say(({ value }) => `${value.text}:changed`),
            weir.effect(async () => void stall(), { name: 'letters', retry: { attempts: 1 } }),
          ),
      ),
      weir.foldInto(traces, trace),
    ),
})
