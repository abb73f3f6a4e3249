import { addFigures } from '../../src/runtime/tally.js'
import type { Services } from '../../test/services/index.js'
import { temporaryFolder } from '../../test/services/processes.js'
import { checkTable } from '../check.js'
import { Cluster } from '../cluster.js'
import { writeInput } from '../input.js'
import type { Options } from '../options.js'
import { registerDefinitions } from '../schemas.js'
import { CASES, type Case } from './cases.js'
import { ITEM, PREFIX, totals } from './declarations.js'
import { bareUndiciRate, startEndpoint } from './endpoint.js'
import { makeInputs, timeOf, type InputName, type Inputs } from './inputs.js'
import { operatorTable, targets, type Result } from './report.js'
import { runJob, type JobRun } from './run-job.js'

/** Runs each case once, checks its table, and prints the figures. */
export async function benchOperators(options: Options, env: Services['env']): Promise<void> {
  const { operators } = options
  const cases = CASES.filter(({ name }) => !Array.isArray(operators) || operators.includes(name))
  const benchmark = new OperatorBenchmark(env, makeInputs(options.events), options.profile)
  const results = new Map<string, Result>()
  await benchmark.clear()
  try {
    await benchmark.write([...new Set(cases.flatMap(({ inputs }) => inputs))])
    for (const one of cases) {
      const result = await benchmark.run(one)
      console.error(`${one.label}: ${result.seconds.toFixed(1)} s; every row is right`)
      results.set(one.name, result)
    }
    console.log([operatorTable(results.values()), ...(await targets(results))].join('\n\n'))
  } finally {
    await benchmark.clear()
  }
}

class OperatorBenchmark {
  readonly #cluster: Cluster

  constructor(
    private readonly env: Services['env'],
    private readonly inputs: Inputs,
    private readonly profile: string | undefined,
  ) {
    this.#cluster = new Cluster(env.WEIR_BROKERS)
  }

  async write(names: readonly InputName[]): Promise<void> {
    const { env, inputs } = this
    if (names.includes('one-partition')) await this.#cluster.create([`${PREFIX}one-partition`], 1)
    await this.#cluster.create(names.filter((name) => name !== 'one-partition').map((name) => PREFIX + name))
    function* events() {
      for (const name of names) {
        for (const [at, value] of inputs[name].entries())
          yield { topic: PREFIX + name, timestamp: timeOf(name, at), key: value.key, value }
      }
    }
    const definitions = Object.fromEntries(names.map((name) => [PREFIX + name, ITEM.definition]))
    await writeInput(env.WEIR_BROKERS, events(), await registerDefinitions(env.WEIR_REGISTRY, definitions))
  }

  /** Throws if the case's table or figures are wrong. */
  async run(one: Case): Promise<Result> {
    const { name, label, late, checker } = one
    const events = this.inputs[one.inputs[0]]
    const data = await temporaryFolder('bench')
    const endpoint = name === 'webhook' ? await startEndpoint() : undefined
    const env = { ...this.env, WEIR_DATA: data.path, ...(endpoint && { BENCH_ENDPOINT: endpoint.url }) }
    try {
      if (late) await this.#cluster.create([PREFIX + late])
      let run = await runJob(name, env, this.profile)
      if (late) await this.write([late])
      if (late) run = sumOf(run, await runJob(name, env, this.profile))
      if (checker) await runJob(checker, env)

      await checkTable(this.env, totals(name).name, one.rows(events, this.inputs))
      for (const [figure, count] of Object.entries({ deadLettered: 0, ...one.figures?.(events) })) {
        const found = run.figures[figure as keyof JobRun['figures']]
        if (found !== count)
          throw new Error(`The run is void: ${name} reports ${found} ${figure}, not ${count}.`)
      }
      await endpoint?.expect(events.length)
      return {
        ...run,
        label,
        events: events.length,
        bareRate: endpoint && (await bareUndiciRate(endpoint, events)),
      }
    } finally {
      await data.remove()
    }
  }

  clear(): Promise<void> {
    return this.#cluster.clear(PREFIX)
  }
}

function sumOf(first: JobRun, second: JobRun): JobRun {
  return {
    seconds: first.seconds + second.seconds,
    workingSeconds: first.workingSeconds + second.workingSeconds,
    cpuSeconds: first.cpuSeconds + second.cpuSeconds,
    peakMegabytes: Math.max(first.peakMegabytes, second.peakMegabytes),
    figures: addFigures(first.figures, second.figures),
  }
}
