// The job of `npm run bench`, as it is there and with too little memory for its state.
import { fileURLToPath } from 'node:url'
import { Benchmark } from '../../benchmark.js'
import { registerSchemas } from '../../schemas.js'
import { peerFootprint, peerSide, weirSide, type Side } from '../../sides.js'
import type { PeerConfiguration } from '../../workload.js'
import workload from '../../workloads/order-status.js'
import { onRocksDb } from '../peers.js'
import { race, rateFigure, type Figure } from '../race.js'
import type { Track } from '../track.js'

const ORDERS = 1_000_000
const SMALL_MEMORY = fileURLToPath(new URL('../small-memory/', import.meta.url))

const memory = (label: string): Figure => ({ label, unit: ' MB', better: 'lower' })

async function prepare(track: Track) {
  const { env, options } = track
  const orders = track.scaled(ORDERS)
  const benchmark = new Benchmark(workload, { workload: 'order-status', orders, rounds: 1, events: 0 }, env)
  await benchmark.claim()
  track.onClear(() => benchmark.clear())
  await benchmark.prepare()
  const schemas = await registerSchemas(env.WEIR_REGISTRY, workload)
  const footprint = peerFootprint(workload.job, workload.peer)
  const peer = (configuration: PeerConfiguration) =>
    peerSide(footprint, workload.peer.mainClass, configuration, env.WEIR_BROKERS, schemas)
  return { benchmark, orders, schemas, peer, weir: weirSide(workload, options.profile) }
}

export const orderStatus = race({
  figures: {
    fastest: rateFigure('Order status, against its fastest', 2),
    stock: rateFigure('Order status, against its default', 6),
    peak: { ...memory('Order status: peak memory, against its fastest'), goal: { times: 3 } },
  },
  async prepare(track) {
    const { benchmark, orders, peer, weir } = await prepare(track)
    return async (side) => {
      const best = await benchmark.run(
        side === 'weir' ? weir : peer(track.tuned(workload.peer.fastest(orders))),
      )
      const stock = side === 'weir' ? best : await benchmark.run(peer(workload.peer.default))
      return { fastest: best.rate, stock: stock.rate, peak: best.peakMegabytes }
    }
  },
})

export const largeState = race({
  figures: {
    rate: rateFigure('State ten times the budget', 2),
    peak: memory('Large state: peak memory'),
    unmapped: memory('Large state: the same without mapped files'),
  },
  async prepare(track) {
    const { benchmark, orders, schemas, peer, weir } = await prepare(track)
    const { type } = schemas.get(workload.table.topic)!
    let bytes = 0
    for (const [key, row] of workload.rows(orders)) bytes += key.length + type.toBuffer(row).length
    const budget = Math.max(1, Math.floor(bytes / 10 / 2 ** 20))
    console.error(
      `The keys and rows are ${(bytes / 2 ** 20).toFixed(1)} MB, and Weir's memory is set to ${budget}`,
    )
    const cramped: Side = {
      ...weir,
      async command(data) {
        const command = await weir.command(data)
        return { ...command, env: { ...command.env, BENCH_MEMORY: String(budget) }, cwd: SMALL_MEMORY }
      },
    }
    return async (side) => {
      const run = await benchmark.run(side === 'weir' ? cramped : peer(track.tuned(onRocksDb)))
      return { rate: run.rate, peak: run.peakMegabytes, unmapped: run.privateMegabytes }
    }
  },
})
