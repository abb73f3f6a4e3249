// Jobs that are up, under a steady load or none.
import { setTimeout as sleep } from 'node:timers/promises'
import { quantile } from '../../report.js'
import type { PeerConfiguration } from '../../workload.js'
import { MANY_JOBS } from '../declarations.js'
import { RATE, withLive, type Delivery, type Live } from '../live.js'
import { forLatency, forThrift } from '../peers.js'
import { race, type Contender } from '../race.js'
import type { Track } from '../track.js'

const KEYS = 100_000

const delay = (deliveries: Delivery[], share: number) =>
  quantile(
    deliveries.map(({ due, arrived }) => arrived - due),
    share,
  )

/** Hands each side's counting jobs to `use` once they have answered a first few events. */
function whenUp<T>(track: Track, count: number, peer: PeerConfiguration, use: (live: Live) => Promise<T>) {
  const jobs = Array.from({ length: count }, (_, at) => `counter-${at}`) as [string, ...string[]]
  return Promise.resolve(async (side: Contender) => {
    const entry = await track.enter(side, jobs, ['live'])
    return withLive(track, entry, entry.staying(peer), { keys: KEYS, counted: 0 }, async (live) => {
      await live.start()
      await live.send(0.1)
      return use(live)
    })
  })
}

export const latency = race({
  figures: {
    p50: { label: 'Send to committed output, p50', unit: ' ms', digits: 1, better: 'lower' },
    p99: {
      label: 'Send to committed output, p99',
      unit: ' ms',
      digits: 1,
      better: 'lower',
      goal: { times: 2 },
    },
  },
  prepare: (track) =>
    whenUp(track, 1, forLatency(KEYS), async (live) => {
      await live.send(track.scaled(20, 1))
      const deliveries = await live.send(track.scaled(15, 1))
      return { p50: delay(deliveries, 0.5), p99: delay(deliveries, 0.99) }
    }),
})

export const manyJobs = race({
  figures: {
    // Commits come in steps, so a count over seconds is off by up to 1%.
    rate: {
      label: '8 jobs: deliveries',
      noRatio: true,
      unit: '/s',
      better: 'higher',
      goal: { value: 0.99 * MANY_JOBS * RATE },
    },
    cpu: { label: '8 jobs: CPU', unit: '% of a core', better: 'lower', goal: { value: 100 } },
    lag: { label: '8 jobs: median lag', unit: ' ms', better: 'lower' },
    growth: {
      label: '8 jobs: growth of lag',
      noRatio: true,
      unit: ' ms',
      better: 'lower',
      goal: { value: 50 },
    },
  },
  prepare: (track) =>
    whenUp(track, MANY_JOBS, forThrift(KEYS), async (live) => {
      await live.send(track.scaled(10, 1))
      const seconds = track.scaled(12, 2)
      const [deliveries, cores] = await Promise.all([live.send(seconds), live.cores(seconds)])
      const quarter = deliveries.length / 4
      const [from, to] = [deliveries[quarter]!.due, deliveries.at(-1)!.due]
      const meanwhile = deliveries.filter(({ arrived }) => arrived >= from && arrived < to)
      return {
        rate: (meanwhile.length * 1000) / (to - from),
        cpu: 100 * cores,
        lag: delay(deliveries, 0.5),
        growth: delay(deliveries.slice(-quarter), 0.5) - delay(deliveries.slice(0, quarter), 0.5),
      }
    }),
})

export const idle = race({
  figures: {
    cpu: { label: 'Idle job: CPU', unit: '% of a core', digits: 2, better: 'lower', goal: { value: 1 } },
  },
  prepare: (track) =>
    whenUp(track, 1, forThrift(KEYS), async (live) => {
      // Past the one time that V8 shrinks its heaps.
      await sleep(track.scaled(45_000, 1000))
      const cores = await live.cores(track.scaled(30, 2))
      // A job that has died is idle too.
      await live.send(0.1)
      return { cpu: 100 * cores }
    }),
})
