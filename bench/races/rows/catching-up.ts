// Jobs that work through an input that is already there.
import { checkTable, type Rows } from '../../check.js'
import { measure } from '../../measure.js'
import type { Random } from '../../random.js'
import type { PeerConfiguration } from '../../workload.js'
import { LARGE, WINDOW_MS } from '../declarations.js'
import { items } from '../items.js'
import { forThroughput } from '../peers.js'
import { race, rateFigure, type Contender, type Figure } from '../race.js'
import type { Track } from '../track.js'

const SKEWED_KEYS = 100_000

const figures = (label: string) => ({
  rate: rateFigure(label, 2),
  cpu: { label: `${label}: CPU an event`, unit: ' µs', digits: 2, better: 'lower' } satisfies Figure,
})

function runner(
  track: Track,
  job: string,
  peer: PeerConfiguration,
  writes: 'rows' | 'records',
  expected: () => Rows,
) {
  return async (contender: Contender) => {
    const entry = await track.enter(contender, [job], ['events'])
    const side = entry.catchingUp(peer)
    const run = await measure(side, track.env, await track.cluster.ends([track.shared.events]))
    await checkTable(track.env, writes === 'rows' ? side.table : entry.outputs[0]!, expected(), writes)
    return { rate: run.rate, cpu: run.cpuMicrosPerEvent }
  }
}

export const join = race({
  figures: figures('Foreign-key join'),
  async prepare(track) {
    const size = track.scaled(50_000)
    const refs = [...items(track.shared.refs, size, (_, at) => ({ key: `ref-${at}` }))]
    const events = () =>
      items(track.shared.events, track.scaled(2_000_000), (random) => ({ ref: `ref-${random.below(size)}` }))
    // The table is older than every event.
    await track.write(
      track.shared.refs,
      refs.map((row) => ({ ...row, timestamp: 1 })),
      'compact',
    )
    await track.write(track.shared.events, events())
    const amounts = new Map(refs.map(({ key, value }) => [key, value.amount]))
    return runner(track, 'join', forThroughput(size), 'records', function* () {
      for (const { key, value } of events())
        yield [key, { ...value, amount: value.amount + amounts.get(value.ref)! }]
    })
  },
})

/** Zipf's law with an exponent of 1: the first key has 6% of the events, and the first hundred 40%. */
const skewed = (random: Random) => ({ key: `key-${Math.floor(SKEWED_KEYS ** (random.below(1e9) / 1e9))}` })

export const window = race({
  figures: figures('Windowed count, skewed keys'),
  async prepare(track) {
    const events = () => items(track.shared.events, track.scaled(4_000_000), skewed)
    await track.write(track.shared.events, events())
    const rows = new Map<string, { count: number }>()
    for (const { key, timestamp } of events()) {
      const rowKey = `${key}@${new Date(timestamp - (timestamp % WINDOW_MS)).toISOString()}`
      rows.set(rowKey, { count: (rows.get(rowKey)?.count ?? 0) + 1 })
    }
    return runner(track, 'window', forThroughput(rows.size), 'rows', () => rows)
  },
})

export const filter = race({
  figures: figures('Filter and publish'),
  async prepare(track) {
    const events = () => items(track.shared.events, track.scaled(4_000_000))
    await track.write(track.shared.events, events())
    return runner(track, 'filter', forThroughput(0), 'records', function* () {
      for (const { key, value } of events()) if (value.amount > LARGE) yield [key, value]
    })
  },
})
