import { enrich, job, publishTo } from 'weir-streams'
import { Cache } from 'weir-streams/cache'
import { loaded, starts } from '../schemas/topics.js'

const load = () => ({ text: process.env.WRITING ? 'stored' : 'fresh' })

export default job({
  name: 'cached',
  from: { starts },
  inject: { cache: Cache },
  run: ({ starts }, { cache }) =>
    starts.pipe(
      enrich(() => cache.getOrLoad('menu', load, { ttl: '36500d' })),
      publishTo(loaded, ({ enriched }) => enriched),
    ),
})
