// Reads a table whose job has been rewound.
import { dropStale, foldInto, job } from 'weir-streams'
import { copies, ordered } from '../schemas/topics.js'

export default job({
  name: 'copy',
  from: { ordered },
  run: ({ ordered }) =>
    ordered.pipe(
      dropStale(),
      foldInto(copies, (_, { value }) => value),
    ),
})
