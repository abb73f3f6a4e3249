// How soon a job that has state answers again.
import { setTimeout as sleep } from 'node:timers/promises'
import { measure } from '../../measure.js'
import type { PeerConfiguration } from '../../workload.js'
import { items } from '../items.js'
import { withLive, type Delivery, type Live } from '../live.js'
import { changed, forColdStart, forRestart, forThroughput } from '../peers.js'
import { race, type Contender, type Figure } from '../race.js'
import type { Track } from '../track.js'

const seconds = (label: string): Figure => ({ label, unit: ' s', digits: 2, better: 'lower' })

function secondsTo(deliveries: Delivery[], launchedAt: number) {
  const times = deliveries.map(({ arrived }) => (arrived - launchedAt) / 1000).sort((a, b) => a - b)
  return { first: times[0]!, last: times.at(-1)! }
}

/** Has each side count one event of each key, and hands it to `use` stopped and with no local state. */
async function withHistory<T>(
  track: Track,
  keys: number,
  peer: PeerConfiguration,
  use: (live: Live) => Promise<T>,
) {
  const { cluster, shared, env } = track
  await track.write(
    shared.events,
    items(shared.events, keys, (_, at) => ({ key: `key-${at}` })),
  )
  return async (side: Contender) => {
    const entry = await track.enter(side, ['history'], ['live', 'events'])
    const filling = entry.catchingUp(changed(forThroughput(keys), { 'max.task.idle.ms': -1 }))
    await measure(filling, env, await cluster.ends([shared.events]))
    const [records = 0] = (await cluster.ends([filling.table])).values()
    if (records < keys)
      throw new Error(`The run is void: ${filling.table} has ${records} records, not ${keys}.`)
    return withLive(track, entry, entry.staying(peer), { keys, counted: 1 }, use)
  }
}

export const coldStart = race({
  figures: {
    first: { ...seconds('No local state: first record'), goal: { times: 2 } },
    last: seconds('No local state: every partition'),
  },
  prepare(track) {
    const keys = track.scaled(4_000_000)
    return withHistory(track, keys, forColdStart(keys), async (live) => {
      const launching = sleep(1000).then(() => live.start())
      const waiting = await live.send(0.1).finally(() => launching)
      return secondsTo(waiting, await launching)
    })
  },
})

export const restart = race({
  figures: {
    first: { ...seconds('After kill -9: first record'), goal: { times: 2 } },
    last: seconds('After kill -9: every partition'),
  },
  prepare: (track) =>
    withHistory(track, track.scaled(1_000_000), forRestart, async (live) => {
      // A clean stop leaves the state on disk, as a long life would.
      await live.start()
      await live.send(0.1)
      await live.stop('SIGTERM')
      await live.start()
      await live.send(0.1)

      const upSeconds = track.scaled(5, 1)
      const launching = sleep(upSeconds * 1000).then(async () => {
        const killedAt = Date.now()
        await live.stop('SIGKILL')
        return { killedAt, launchedAt: await live.start() }
      })
      const deliveries = await live.send(upSeconds + 1).finally(() => launching)
      const { killedAt, launchedAt } = await launching
      // Anything that the crash doubled comes before these answers.
      await live.send(0.1)
      const later = deliveries.filter(({ due }) => due > killedAt)
      if (later.length === 0)
        throw new Error('The run is void: the load ended before the kill. The machine is too busy.')
      return secondsTo(later, launchedAt)
    }),
})
