import { merge } from 'rxjs'
import { avro, foldInto, job, join, perKey, publishTo, rekey } from 'weir-streams'
import { TALLY } from '../records.js'
import { input, named, results, tally } from './_shared.js'

const fired = results('fired')
const add = (row = { count: 0, digest: 0 }, { value }) => ({
  count: row.count + 1,
  digest: row.digest + value.n,
})

export default job({
  name: named('lookup'),
  from: { visits: input('visits'), rows: input('rows'), ordered: results('ordered') },
  history: { every: '3s' },
  standby: process.env.CHAOS_STANDBY === 'true',
  run: ({ visits, rows, ordered }) =>
    merge(
      visits.pipe(
        // A row is in the log no later than the visit that names it, so only lag could fire this deadline.
        join(rows, {
          on: ({ value }) => value.row,
          version: ({ value }) => value.row_version,
          deadline: '1s',
        }),
        publishTo(results('joined'), ({ key, value, joined }) => ({
          key,
          n: value.n,
          detail: `${joined.n}`,
        })),
        perKey({
          state: avro(TALLY),
          onMessage({ value }, { setTimer }) {
            if (value.due) setTimer(`${value.n}`, value.due)
          },
          onTimer: (name, { key, publish }) => publish(fired, { key, n: Number(name), detail: '' }),
        }),
      ),
      ordered.pipe(
        rekey(({ value }) => Math.abs(value.n) % 50),
        foldInto(tally('counts', 6), add),
      ),
    ),
})
