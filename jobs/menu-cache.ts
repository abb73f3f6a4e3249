// Runs in each region, and deletes a restaurant's menu from that region's cache when it changes.
import { job } from 'weir-streams'
import { Cache, invalidate } from 'weir-streams/cache'
import { menus } from '../schemas/topics.js'

export default job({
  name: 'menu-cache',
  from: { menus },
  perRegion: true,
  onRequest: true,
  inject: { cache: Cache },
  run: ({ menus }, { cache }) => menus.pipe(invalidate(cache, ({ key }) => `menu:${key}`)),
})
