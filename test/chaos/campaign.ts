import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { weightsOf } from './faults/index.js'
import { MUTATIONS } from './mutations.js'
import { makeProject } from './rig/build.js'
import { startServices } from './rig/services.js'
import { runRound, type Outcome } from './round.js'

/** A mutation gets this many small rounds to show itself. */
const MUTATION_ROUNDS = 3
const MUTATION_FAULTS: Record<string, number> = { isolate: 2, kill: 1, 'drop-produce-reply': 15 }

export interface CampaignOptions {
  seed: number
  seeds: number
  faults: number
  only?: string[]
  without?: string[]
  session?: number
  kafka?: string
  keep?: boolean
}

/** Runs a round for each seed. Returns whether all passed. */
export async function runSeeds(folder: string, options: CampaignOptions): Promise<boolean> {
  const { faults, session, kafka } = options
  const weights = weightsOf(options.only, options.without)
  const project = await makeProject(join(folder, 'project'))
  const startedAt = Date.now()
  const outcomes = new Map<number, Outcome>()
  let services = await startServices('tests', kafka)
  try {
    for (let seed = options.seed; seed < options.seed + options.seeds; seed++) {
      const logs = join(folder, `seed-${seed}`)
      const since = Date.now()
      const outcome = await runRound(services, project, logs, { seed, faults, weights, session })
      outcomes.set(seed, outcome)
      const { findings } = outcome
      console.log(`seed ${seed}: ${findings.length > 0 ? 'FAILED' : 'ok'}, ${figuresOf([outcome], since)}`)
      for (const { kind, text } of findings) console.log(`  ${kind}: ${text.slice(0, 600)}`)
      if (findings.length > 0) console.log(`  logs: ${logs}\n  again: ${commandFor(seed, options)}`)
      else if (!options.keep) rmSync(logs, { recursive: true })
      // What hangs in the brokers would fail every later seed.
      if (findings.some(({ kind }) => kind === 'kafka' || kind === 'harness'))
        services = await services.stop().then(() => startServices('tests', kafka))
    }
  } finally {
    await services.stop()
  }
  const all = [...outcomes.values()]
  const failed = [...outcomes].filter(([, { findings }]) => findings.length > 0).map(([seed]) => seed)
  const kinds = Object.keys(weights).map(
    (name) => `${name} ${sum(all, ({ injected }) => injected[name] ?? 0)}`,
  )
  const verdict = failed.length > 0 ? `FAILED seeds ${failed.join(', ')}` : 'nothing lost, repeated or stuck'
  console.log(`${all.length} seeds: ${verdict}; ${figuresOf(all, startedAt)} (${kinds.join(', ')})`)
  return failed.length === 0
}

/** Runs the jobs on copies of Weir that are broken on purpose. Returns whether the checker caught each. */
export async function runMutations(
  folder: string,
  names: string[],
  { seed, session }: { seed: number; session: number },
): Promise<boolean> {
  const projects = await Promise.all(names.map((name) => makeProject(join(folder, name), MUTATIONS[name])))
  const services = await startServices('tests')
  let all = true
  try {
    for (const [at, name] of names.entries()) {
      const { faults: only, shows } = MUTATIONS[name]!
      const plan = { faults: MUTATION_FAULTS[only[0]!]!, weights: weightsOf(only), session }
      const since = Date.now()
      let proof
      for (let round = 0; round < MUTATION_ROUNDS && !proof; round++) {
        const logs = join(folder, `${name}-${round}`)
        const { findings } = await runRound(services, projects[at]!, logs, { ...plan, seed: seed + round })
        proof = findings.find(({ kind }) => kind === shows)
      }
      const verdict = proof
        ? `caught in ${secondsSince(since)} s. ${shows}: ${proof.text}`
        : `NOT CAUGHT. Logs: ${folder}`
      console.log(`${name}: ${verdict}`)
      all &&= proof !== undefined
    }
  } finally {
    await services.stop()
  }
  return all
}

const sum = <T>(items: T[], of: (item: T) => number) => items.reduce((total, item) => total + of(item), 0)
const secondsSince = (time: number) => Math.round((Date.now() - time) / 1000)

function figuresOf(outcomes: Outcome[], since: number): string {
  const faults = sum(outcomes, ({ injected }) => sum(Object.values(injected), Number))
  const [inputs, commits, aborted] = (['inputs', 'commits', 'aborted'] as const).map((name) =>
    sum(outcomes, (one) => one[name]),
  )
  return `${inputs} inputs, ${commits} transactions, ${aborted} aborted results, ${secondsSince(since)} s, ${faults} faults`
}

function commandFor(seed: number, { faults, only, without, session, kafka }: CampaignOptions): string {
  const flags = Object.entries({ seed, faults, only, without, session, kafka }).filter(
    ([, value]) => value !== undefined,
  )
  return `npm run chaos -- ${flags.map(([name, value]) => `--${name} ${value}`).join(' ')}`
}
