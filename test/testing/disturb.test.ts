import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldInto, job } from 'weir-streams'
import { choices, disturbed } from '../support/disturb.js'
import { event, left, seen, trace, traces } from '../support/events.js'

const tracing = job({
  name: 'tracing',
  from: { left },
  run: ({ left }) => left.pipe(foldInto(traces, trace)),
})
const sends = [1, 2, 3, 4].flatMap((version) => ['a', 'b'].map((key) => [left, event(key, version)]))

test('disturbed() delivers each record once, and each key in order', () =>
  fc.assert(
    fc.property(fc.oneof(choices, fc.nat()), async (chance) => {
      const t = await disturbed(tracing, [...sends, '1s'], chance)
      expect(seen(t)).toEqual({ a: '1 2 3 4', b: '1 2 3 4' })
    }),
    { seed: 1, numRuns: 40 },
  ))
