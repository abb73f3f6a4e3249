import { job } from 'weir-streams'
import { Cache, invalidate } from 'weir-streams/cache'
import { items, PREFIX } from '../declarations.js'

export default job({
  name: `${PREFIX}invalidation`,
  from: { changes: items('invalidation') },
  perRegion: true,
  inject: { cache: Cache },
  run: ({ changes }, { cache }) => changes.pipe(invalidate(cache, ({ key }) => `menu:${key}`)),
})
