import * as fc from 'fast-check'
import { avro, job, table, topic } from 'weir-streams'

const record = (name, fields) =>
  avro({
    type: 'record',
    name,
    fields: Object.entries(fields).map(([field, type]) => ({
      name: field,
      ...(type.type ? type : { type }),
    })),
  })
const optional = (type) => ({ type: ['null', type], default: null })

export const Event = record('Event', {
  event_id: optional('string'),
  key: { type: 'string', default: '' },
  version: optional('long'),
  text: { type: 'string', default: '' },
})
export const Trace = record('Trace', { seen: 'string' })
export const Count = record('Count', { count: 'long' })

export const left = topic('left', Event)
export const right = topic('right', Event)
export const traces = table('traces', Trace)
export const counts = table('counts', Count)

export const event = (key, version, text = String(version)) => ({
  event_id: `${key}/${version}`,
  key,
  version,
  text,
})

/** A fold that shows exactly what it was given, and in which order. */
export const trace = (row, { value }) => ({ seen: row ? `${row.seen} ${value.text}` : value.text })
export const count = (row) => ({ count: (row?.count ?? 0) + 1 })

/** The rows of `traces` or `counts`, each as its one field. */
export const seen = (t, of = traces) =>
  Object.fromEntries(Object.entries(t.rows(of)).map(([key, row]) => [key, Object.values(row)[0]]))

/** A job over `left`, or over the inputs in `options.from`, from a function that gives its operators. */
export const jobOf = (operators, options = {}) =>
  job({
    name: 'test',
    from: { left },
    run: (sources) => sources.left.pipe(...operators(sources)),
    ...options,
  })

export const keys = fc.constantFrom('a', 'b', 'c', 'ключ')
export const PROPERTY = { seed: 1, numRuns: 80 }

/** What `trace` makes of these events, if it is given each key's in this order. */
export const traced = (events) =>
  events.reduce(
    (rows, value) => ({
      ...rows,
      [value.key]: trace(rows[value.key] && { seen: rows[value.key] }, { value }).seen,
    }),
    {},
  )
