import { map } from 'rxjs'
import { expectTypeOf } from 'vitest'
import { job, oneOf, publishTo, topic, type MessageOf } from 'weir-streams'
import { z } from 'zod'
import { ShiftEnded, ShiftStarted } from '../../schemas/index.js'

const Event = z.object({ at: z.coerce.date(), meta: z.object({ seq: z.number(), uid: z.string() }) })
const events = topic('events', Event, { version: 'meta.seq', id: 'meta.uid', key: { header: 'k' } })
expectTypeOf<MessageOf<typeof events>['value']['at']>().toEqualTypeOf<Date>()
// @ts-expect-error -- no such field
topic('events', Event, { version: 'meta.sq' })
// @ts-expect-error -- no such field
topic('events', Event, { id: 'meta.id' })

const shifts = topic('shifts', oneOf({ ShiftStarted, ShiftEnded }, { others: 'pass' }), { key: 'courier_id' })
const written = topic('shifts', oneOf({ ShiftStarted, ShiftEnded }), { key: 'courier_id' })
job({
  name: 'types',
  from: { shifts },
  run: ({ shifts }) =>
    shifts.pipe(
      map((message) => {
        const { value } = message
        expectTypeOf(value.$type).toEqualTypeOf<'ShiftStarted' | 'ShiftEnded' | 'other'>()
        if (value.$type === 'ShiftEnded') expectTypeOf(value.deliveries).toEqualTypeOf<number>()
        return message
      }),
      publishTo(events, () => ({ at: new Date(), meta: { seq: 1 } })),
      publishTo(written, () => ({ $type: 'ShiftEnded', deliveries: 1 })),
    ),
})
// @ts-expect-error -- the version is not Weir's to fill in
publishTo(events, () => ({ at: new Date(), meta: {} }))
// @ts-expect-error -- that is the other type's field
publishTo(written, () => ({ $type: 'ShiftEnded', zone: 'north' }))
