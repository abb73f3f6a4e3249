import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { verdict, type Bench } from './bench.js'

const SAMPLES = 120
/** Memory is flat if the last quarter's median is at most this much above the second's. The first is warm-up. */
const GROWTH_ALLOWED = 0.05

const residentMb = (pid: number) =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!

export async function soak(bench: Bench, { minutes, rate, keys }: Record<string, number>): Promise<boolean> {
  const runners = [await bench.startRunner(), await bench.startRunner(), await bench.startRunner()]
  await bench.caughtUp()
  bench.flow(rate, keys)
  const since = performance.now()
  const samples: number[][] = []
  while (samples.length < SAMPLES) {
    await sleep(Math.max(0, since + ((samples.length + 1) * minutes * 60_000) / SAMPLES - performance.now()))
    if (bench.stage.findings.length > 0) return false
    samples.push(runners.map(({ pid }) => residentMb(pid!)))
    const line = `${((samples.length * minutes) / SAMPLES).toFixed(1)} min: ${samples.at(-1)!.map(Math.round).join(', ')} MB`
    bench.stage.log('memory', line)
    if (samples.length % 8 === 0) console.log(line)
  }
  const endedAt = performance.now()
  const sent = bench.workload.made / ((endedAt - since) / 1000)
  await bench.caughtUp()
  const lag = (performance.now() - endedAt) / 1000
  const quarters = runners.map((_, runner) =>
    [0, 1, 2, 3].map((at) =>
      median(samples.slice((at * SAMPLES) / 4, ((at + 1) * SAMPLES) / 4).map((all) => all[runner]!)),
    ),
  )
  const growth = Math.max(...quarters.map(([, second, , last]) => last! / second! - 1))
  const met = growth <= GROWTH_ALLOWED && sent >= 0.98 * rate && lag < 10
  console.log(
    `soak: ${Math.round(sent)} events a second for ${minutes} min, ${lag.toFixed(1)} s behind at the end. ` +
      `Median MB of each runner by quarter: ${quarters.map((all) => all.map(Math.round).join(' ')).join('; ')}. ` +
      `Most growth after the second quarter: ${(100 * growth).toFixed(1)}%. Goal of flat memory: ${verdict(met)}`,
  )
  return met
}
