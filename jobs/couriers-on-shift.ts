// Two event types on one topic. `$type` says which one a value is, and narrows it.
import { foldInto, job, oneOf, table, topic } from 'weir-streams'
import { ShiftEnded, ShiftStarted } from '../schemas/index.js'

export const shifts = topic('shifts', oneOf({ ShiftStarted, ShiftEnded }), { key: 'courier_id' })
export const onShift = table('on-shift', ShiftStarted)

export default job({
  name: 'couriers-on-shift',
  onRequest: true,
  from: { shifts },
  run: ({ shifts }) =>
    shifts.pipe(
      foldInto(onShift, (_, { value }) =>
        value.$type === 'ShiftStarted' ? { courier_id: value.courier_id, zone: value.zone } : null,
      ),
    ),
})
