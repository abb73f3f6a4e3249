import { foldInto, inVersionOrder, job } from 'weir-streams'
import { balances, transfers } from '../schemas/topics.js'

export default job({
  name: 'balances',
  from: { transfers },
  run: ({ transfers }) =>
    transfers.pipe(
      inVersionOrder({ deadline: '30s' }),
      foldInto(balances, (row, { value }) => {
        const cents = (row?.cents ?? 0) + value.cents
        return { cents, overdrawn: cents < 0 || (row?.overdrawn ?? false) }
      }),
    ),
})
