import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Ages } from '../../src/operators/ages.js'

test('knows the oldest, whatever the order of coming, going and asking', async () => {
  const time = fc.oneof(fc.nat(9000), fc.nat(2 ** 31))
  const steps = fc.array(fc.record({ add: fc.boolean(), time, ask: fc.boolean() }), {
    maxLength: 60,
    size: 'max',
  })
  const holds = (steps) => {
    const ages = new Ages()
    const times = []
    for (const { add, time, ask } of steps) {
      if (add) {
        ages.add(time)
        times.push(time)
      } else if (times.length > 0) ages.remove(times.splice(time % times.length, 1)[0])
      const oldest = times.length > 0 ? Math.floor(Math.min(...times) / 1000) * 1000 : undefined
      if (ask) expect([ages.size, ages.oldest]).toEqual([times.length, oldest])
    }
  }
  await fc.assert(fc.property(steps, holds), { seed: 1 })
})
