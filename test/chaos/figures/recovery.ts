import { setTimeout as sleep } from 'node:timers/promises'
import { verdict, type Bench } from './bench.js'

const RATE = 1000
const RESTART_GOAL_S = 3
const TAKEOVER_GOAL_S = 15
/** Over the time between two saves of local state. */
const SAVED_AFTER_MS = 35_000

/** One runner with all the keys is killed while input flows, and started again at once. */
export async function restart(bench: Bench, { keys, runs }: Record<string, number>): Promise<boolean> {
  const runner = await bench.startRunner()
  await bench.send(keys, keys)
  await bench.sendRest()
  await bench.caughtUp()
  bench.flow(RATE, keys)
  const times: number[] = []
  for (let run = 0; run < runs; run++) {
    // The first kill comes straight after the load, when little or none of it is on disk.
    if (run > 0) await sleep(run === 1 ? SAVED_AFTER_MS : 5000)
    await runner.kill()
    const since = performance.now()
    runner.start()
    // A commit that the dead one had asked for lands meanwhile. No process starts this fast.
    await sleep(150)
    const { first, all } = await bench.timeCommits(since)
    times.push(first)
    const when = run === 0 ? 'straight after the load' : 'after a save'
    console.log(
      `restart ${when}: first commit after ${first.toFixed(2)} s, all partitions up to date after ${all.toFixed(2)} s`,
    )
  }
  return judge(`restart with ${keys} keys`, times, RESTART_GOAL_S)
}

/** One of three runners is killed as it asks to commit, and the request never arrives. */
export async function takeover(bench: Bench, { keys, runs }: Record<string, number>): Promise<boolean> {
  const { services, prefix } = bench.stage
  const [victim] = [
    await bench.startRunner({ proxied: true }),
    await bench.startRunner(),
    await bench.startRunner(),
  ]
  await bench.send(keys, keys)
  bench.flow(RATE, keys)
  const times: number[] = []
  while (times.length < runs) {
    if (!victim.pid) victim.start()
    await bench.caughtUp()
    await sleep(3000)
    let since = 0
    const hit = await services.proxy.trap(
      ({ side, api }) => side === 'request' && api === 'EndTxn',
      () => ((since = performance.now()), victim.kill().then(() => false)),
      60_000,
    )
    if (!hit) throw new Error('The runner that was to be killed committed nothing for a minute.')
    const timing = bench.timeCommits(since)
    await sleep(2000)
    const open = await services.witness.open([`weir.${prefix}steady.state`])
    const { all } = await timing
    if (
      !open.some(({ state, startedAt }) => state === 'Ongoing' && startedAt < performance.timeOrigin + since)
    )
      throw new Error('The dead runner left no transaction open.')
    times.push(all)
    console.log(`takeover: all partitions up to date ${all.toFixed(2)} s after the kill`)
  }
  return judge(`takeover with ${keys} keys`, times, TAKEOVER_GOAL_S)
}

function judge(what: string, times: number[], goal: number): boolean {
  const slowest = Math.max(...times)
  console.log(
    `${what}: slowest of ${times.length} was ${slowest.toFixed(2)} s. Goal of ${goal} s: ${verdict(slowest <= goal)}`,
  )
  return slowest <= goal
}
