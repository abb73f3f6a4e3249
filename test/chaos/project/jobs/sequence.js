import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { map, merge } from 'rxjs'
import { branch, effect, foldInto, inVersionOrder, job, publishTo } from 'weir-streams'
import { Cache, invalidate } from 'weir-streams/cache'
import { callOutside, chain, input, named, results, tally } from './_shared.js'

const cache = new Cache()

export default job({
  name: named('sequence'),
  from: { narrow: input('narrow'), wide: input('wide') },
  history: { every: '3s' },
  standby: process.env.CHAOS_STANDBY === 'true',
  run: ({ narrow, wide }) =>
    merge(narrow, wide).pipe(
      inVersionOrder({ deadline: '30d' }),
      branch(
        (all) => all.pipe(foldInto(tally('chains', 12), chain)),
        (all) => all.pipe(invalidate(cache, ({ value }) => named(value.n), { remember: false })),
        (all) =>
          all.pipe(
            // Work that is done again gets another nonce, so a call can be traced to its transaction.
            map((message) => ({ ...message, nonce: randomUUID() })),
            publishTo(results('ordered'), ({ key, value, nonce }) => ({ key, n: value.n, detail: nonce })),
            effect((message, call) => sleep(message.value.n % 20).then(() => callOutside(message, call))),
          ),
      ),
    ),
})
