// Prices each order by the version of the menu that it names, so a replay gives the same prices.
import { foldInto, job, join } from 'weir-streams'
import { menus, orderPrices, orders } from '../schemas/topics.js'

export default job({
  name: 'order-prices',
  from: { orders, menus },
  run: ({ orders, menus }) =>
    orders.pipe(
      join(menus, {
        on: ({ value }) => value.data.restaurant_id,
        version: ({ value }) => value.data.menu_version,
        deadline: '1m',
      }),
      foldInto(orderPrices, (_, { value: { data }, joined: menu }) => {
        const price_cents = menu.prices_cents[data.item]
        if (price_cents === undefined) throw new Error(`${data.item} is not on the menu`)
        return { item: data.item, menu_version: menu.version, price_cents }
      }),
    ),
})
