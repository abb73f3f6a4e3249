// Counts each restaurant's orders in windows of five minutes.
import { aggregate, dedupe, job, rekey } from 'weir-streams'
import { orders, restaurantLoad } from '../schemas/topics.js'

export default job({
  name: 'restaurant-load',
  from: { orders },
  run: ({ orders }) =>
    orders.pipe(
      dedupe({ within: '1h' }),
      rekey(({ value }) => value.data.restaurant_id),
      aggregate(restaurantLoad, { window: '5m', grace: '10m' }, (row, _, { key, start }) => ({
        restaurant_id: key,
        from: start,
        orders: (row?.orders ?? 0) + 1,
      })),
    ),
})
