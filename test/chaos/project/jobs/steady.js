import { filter, merge } from 'rxjs'
import { branch, effect, foldInto, inVersionOrder, job } from 'weir-streams'
import { callOutside, chain, input, named, tally } from './_shared.js'

/** For the measured figures: every setting is the default. */
export default job({
  name: named('steady'),
  from: { narrow: input('narrow'), wide: input('wide') },
  run: ({ narrow, wide }) =>
    merge(narrow, wide).pipe(
      inVersionOrder({ deadline: '10m' }),
      branch(
        (all) => all.pipe(foldInto(tally('chains', 12), chain)),
        (all) =>
          all.pipe(
            filter(({ value }) => value.n % 10 === 0),
            effect(callOutside),
          ),
      ),
    ),
})
