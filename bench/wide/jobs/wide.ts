// The shape of order-status: events put in order, and folded into a table.
import { foldInto, inVersionOrder, job, table, topic } from 'weir-streams'
import { addInOrder, isPoisonous, TOTAL } from '../../operators/declarations.js'
import { namesUnder, SCHEMAS, type Format } from '../declarations.js'

const { BENCH_PREFIX = '', BENCH_FORMAT = 'plain', BENCH_PARTITIONS = '6', BENCH_POISON } = process.env
const names = namesUnder(BENCH_PREFIX)
// Only this case pays for loading zod.
const schema =
  BENCH_FORMAT === 'json' ? (await import('../json-item.js')).JSON_ITEM : SCHEMAS[BENCH_FORMAT as Format]

export default job({
  name: names.job,
  from: {
    events: topic(names.events, schema, { partitions: Number(BENCH_PARTITIONS) }),
  },
  run: ({ events }) =>
    events.pipe(
      inVersionOrder({ deadline: '1h' }),
      foldInto(table(names.totals, TOTAL), (row, { value }) => {
        if (BENCH_POISON && isPoisonous(value)) throw new Error('poisonous')
        return addInOrder(row, value.amount)
      }),
    ),
})
