import { Random } from '../random.js'
import { VERSIONS, type Item } from './declarations.js'

const REFS = 1000
const REPEAT_EVERY = 50
/** Events are a millisecond apart from here on. The rows that they join are older. */
export const START = Date.UTC(2024, 0)

/** The records of each input topic, in order. */
export function makeInputs(size: number) {
  const random = new Random(1)
  const item = (key: string, version: number, ref = `ref-${random.below(REFS)}`): Item => ({
    event_id: random.id(),
    key,
    version,
    ref,
    amount: 1 + random.below(100),
  })
  const list = <T>(length: number, make: (at: number) => T) => Array.from({ length }, (_, at) => make(at))
  const keys = list(Math.ceil(size / VERSIONS), () => random.id())
  const history = list(VERSIONS, (at) => keys.map((key) => item(key, at + 1)))
  const hot = list(2 * keys.length, (at) => item('hot', at + 1))
  const [first, ...rest] = hot
  return {
    events: history.flat().flatMap((event, at) => (at % REPEAT_EVERY === 0 ? [event, event] : [event])),
    rows: keys.map((key) => item(key, 1)),
    refs: list(REFS, (at) => item(`ref-${at}`, 1)),
    'ref-versions': list(3 * REFS, (at) => item(`ref-${at % REFS}`, 1 + Math.floor(at / REFS))),
    'one-partition': history.slice(0, 8).flat(),
    hot,
    early: list(VERSIONS, (at) => history[at ^ 1]!).flat(),
    'first-last': [...rest, first!],
    'no-first': rest,
    waiters: hot.map(() => item(random.id(), 1, 'popular')),
    popular: [item('popular', 1)],
    published: [] as Item[],
  }
}

export type Inputs = ReturnType<typeof makeInputs>
export type InputName = keyof Inputs

export function timeOf(input: InputName, at: number): number {
  return input === 'rows' || input.startsWith('ref') ? START - 1 : START + at
}
