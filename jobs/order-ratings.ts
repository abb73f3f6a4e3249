// Reads v1 and v2 of an event side by side, for as long as some producers still write v1.
import { merge } from 'rxjs'
import { foldInto, job, table, topic } from 'weir-streams'
import { OrderRated, OrderRatedV2 } from '../schemas/index.js'

export const v1 = topic('ratings', OrderRated, { key: 'order_id' })
export const v2 = topic('ratings.v2', OrderRatedV2, { key: 'order_id' })
export const stars = table('order-stars', OrderRatedV2)

export default job({
  name: 'order-ratings',
  onRequest: true,
  from: { v1, v2 },
  run: ({ v1, v2 }) =>
    merge(v1, v2).pipe(
      foldInto(stars, (row, event) => {
        if (event.topic === 'ratings.v2') return event.value
        // A producer may write both, and v2 says more.
        return row ? undefined : { order_id: event.key, stars: event.value.liked ? 5 : 1 }
      }),
    ),
})
