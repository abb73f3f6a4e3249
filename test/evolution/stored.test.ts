import { expect, test, vi } from 'vitest'
import { avro, enrich, foldInto, inVersionOrder, job, join, perKey, table, topic } from 'weir-streams'
import { testJob } from 'weir-streams/testing'
import { record } from '../avro/support.js'

const ADDED = { note: { of: 'string', default: 'none' } }
const BREAKING = { note: 'string' }
const schema = (name, more = {}) => avro(record({ key: 'string', version: 'int', ...more }, name))
const rowOf = ({ key, version }) => ({ key, version })
const Seen = avro(record({ notes: 'string' }, 'Seen'))
const seen = table('seen', Seen)
const noting = (note) => foldInto(seen, (row, message) => ({ notes: `${row?.notes ?? ''}${note(message)};` }))
const events = (more) => topic('events', schema('Event', more))
const first = { key: 'a', version: 1 }
const second = { key: 'a', version: 2 }

/** For each kind of stored value: the job with `more` fields in its schema, what is stored, and the refusal. */
const KINDS = {
  rows: {
    run: (more) => (from) =>
      from.events.pipe(
        foldInto(table('rows', schema('Row', more)), (row, { value }) => ({ ...row, ...rowOf(value) })),
        noting(({ previous }) => previous?.note),
      ),
    notes: 'undefined;none;',
    refusal: /Rows of rows cannot be read.*`weir rewind evolving --to start`/,
  },
  'private state': {
    run: (more) => (from) =>
      from.events.pipe(
        perKey({
          state: schema('State', more),
          onMessage(message, context) {
            context.emit({ note: context.state?.note })
            context.setState(rowOf(message.value))
          },
        }),
        noting(({ value }) => value.note),
      ),
    notes: 'undefined;none;',
    refusal: /The state of ".*" cannot be read.*`weir rewind evolving --to start --no-resend`/,
  },
  'parked messages': {
    from: (more) => ({ events: events(more) }),
    run: () => (from) =>
      from.events.pipe(
        inVersionOrder({ deadline: '1h' }),
        noting(({ value }) => value.note),
      ),
    notes: 'none;none;',
    refusal: /"order" holds records of events.*--skip-missing/,
  },
  'joined rows': {
    from: (more) => ({ events: events(), menus: table('menus', schema('Menu', more)) }),
    run: () => (from) =>
      from.events.pipe(
        join(from.menus, { deadline: '1h' }),
        noting(({ joined }) => joined.note),
      ),
    store: (t, from) => t.send(from.menus, [second]),
    notes: 'none;',
    refusal: /"join" holds records of menus/,
  },
}

test.each(Object.entries(KINDS))('%s follow a compatible change, and stop another', async (_, kind) => {
  const from = kind.from ?? (() => ({ events: events() }))
  const version = (more) => job({ name: 'evolving', from: from(more), run: kind.run(more) })
  const t = await testJob(version(), { partitions: 2 })
  await (kind.store ? kind.store(t, from()) : t.send(events(), [second]))
  await expect(t.restart(version(BREAKING))).rejects.toThrow(kind.refusal)
  await t.restart(version(ADDED))
  await t.send(from(ADDED).events, [first])
  expect(t.rows(seen)).toEqual({ a: { notes: kind.notes } })
  expect(t.deadLetters).toEqual([])
})

test('queued messages follow a compatible change, and stop another', async () => {
  const { Outage } = await import('weir-streams')
  const call = vi.fn().mockRejectedValue(new Outage('down'))
  const version = (more) =>
    job({
      name: 'evolving',
      from: { events: events(more) },
      run: (from) =>
        from.events.pipe(
          enrich(call),
          noting(() => 'done'),
        ),
    })
  const t = await testJob(version())
  await t.send(events(), [first])
  await expect(t.restart(version(BREAKING))).rejects.toThrow(/"enrich" holds records of events/)
  call.mockResolvedValue({})
  await t.restart(version(ADDED))
  expect(call.mock.lastCall[0].value).toEqual({ ...first, note: 'none' })
  expect(t.rows(seen)).toEqual({ a: { notes: 'done;' } })
})
