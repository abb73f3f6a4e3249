import { filter } from 'rxjs'
import { job } from 'weir-streams'
import { saga } from 'weir-streams/saga'
import { commands, replies, sagas, starts } from '../schemas/topics.js'

const saying = (text) => filter(({ value }) => value.text === text)

export default job({
  name: 'saga',
  from: { starts, replies },
  run: ({ starts, replies }) =>
    starts.pipe(
      saga(sagas, (steps) =>
        steps
          .add('charge', {
            command: { to: commands, value: () => ({ text: 'charge' }) },
            success: replies.pipe(saying('charged')),
            timeout: '1d',
            compensation: {
              to: commands,
              value: (start, { charge }) => ({ text: `refund ${start.text}, ${charge.text}` }),
              success: replies.pipe(saying('refunded')),
            },
          })
          .add('cook', {
            command: { to: commands, value: () => ({ text: 'cook' }) },
            success: replies.pipe(saying('cooked')),
            timeout: '1d',
          }),
      ),
    ),
})
