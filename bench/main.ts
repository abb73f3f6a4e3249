import { useServices } from '../test/services/index.js'
import { Benchmark } from './benchmark.js'
import { benchOperators } from './operators/benchmark.js'
import { parseOptions, type Options } from './options.js'
import { describeRun, jsonLine, summary, type Results } from './report.js'
import { SIDES } from './sides.js'
import { loadWorkload } from './workload.js'

async function main(options: Options): Promise<void> {
  const workload = await loadWorkload(options.workload)
  if (!workload.peer && options.only && options.only !== 'weir') {
    throw new Error(`The workload ${options.workload} has no Kafka Streams program. Leave out --only.`)
  }
  const services = await useServices({ tunedFor: 'speed' })
  try {
    if (options.operators) return await benchOperators(options, services.env)
    const benchmark = new Benchmark(workload, options, services.env)
    await benchmark.claim()
    // A cluster that outlasts this process must be cleared, after Ctrl-C too.
    const outlasts = Boolean(process.env.WEIR_BROKERS)
    const interrupted = new AbortController()
    if (outlasts) process.once('SIGINT', () => interrupted.abort(new Error('Interrupted.')))
    try {
      await benchmark.prepare()
      const results = await runRounds(benchmark, options, interrupted.signal)
      if (results.size > 0) console.log(summary(results))
      if (options.json) console.log(jsonLine(results))
    } catch (error) {
      throw interrupted.signal.reason ?? error
    } finally {
      if (outlasts) await benchmark.clear()
    }
  } finally {
    await services.stop()
  }
}

async function runRounds(benchmark: Benchmark, { rounds, only }: Options, signal: AbortSignal) {
  const results: Results = new Map()
  for (let round = 1; round <= rounds; round++) {
    for (const [name, side] of benchmark.sides()) {
      if (only && name !== only) continue
      signal.throwIfAborted()
      const run = await benchmark.run(side)
      console.error(`Round ${round}, ${SIDES[name].label}: ${describeRun(run)}; every row is right`)
      results.set(name, [...(results.get(name) ?? []), run])
    }
  }
  return results
}

await main(parseOptions()).catch((error: Error) => {
  console.error(error.message)
  process.exitCode = 1
})
