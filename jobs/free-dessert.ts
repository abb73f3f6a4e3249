// Grants each user one dessert, with the first of their orders to arrive.
import { job, perKey, rekey } from 'weir-streams'
import { FirstOrder } from '../schemas/index.js'
import { desserts, orders } from '../schemas/topics.js'

export default job({
  name: 'free-dessert',
  from: { orders },
  run: ({ orders }) =>
    orders.pipe(
      rekey(({ value }) => value.data.user_id),
      perKey({
        state: FirstOrder,
        onMessage({ value: { key: order_id } }, { state, setState, publish }) {
          if (state) return
          setState({ order_id })
          publish(desserts, { order_id })
        },
      }),
    ),
})
