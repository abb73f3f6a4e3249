import { appendFileSync } from 'node:fs'
import { job } from 'weir-streams'
import { invalidate, memoryCache } from 'weir-streams/cache'
import { starts } from '../schemas/topics.js'

const cache = memoryCache()
cache.open().store.invalidate = async (batch) => {
  if (process.env.STALL) throw new Error('stalled')
  for (const { key, floor } of batch) appendFileSync('invalidated', `${key} ${floor.version} ${floor.gone}\n`)
}

export default job({
  name: 'invalidating',
  from: { starts },
  run: ({ starts }) => starts.pipe(invalidate(cache, ({ value }) => `dish:${value.text}`)),
})
