import { resolve } from 'node:path'
import { Command, InvalidArgumentError, Option } from 'commander'
import { CASES } from './operators/cases.js'
import { SIDES, type SideName } from './sides.js'
import { workloadNames } from './workload.js'

export interface Options {
  workload: string
  orders: number
  rounds: number
  only?: SideName
  json?: boolean
  keep?: boolean
  reuse?: boolean
  profile?: string
  /** True for all of them. */
  operators?: true | string[]
  events: number
}

export const atLeast = (least: number) => (text: string) => {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text)
  throw new InvalidArgumentError(`It must be a whole number from ${least}, in up to nine digits.`)
}

export const scaleOption = () =>
  new Option('--scale <share>', 'multiplies every size and duration').default(1).argParser((text) => {
    if (Number(text) >= 0.001 && Number(text) <= 100) return Number(text)
    throw new InvalidArgumentError('It must be a number from 0.001 to 100, such as 0.05.')
  })

export const profileOption = () =>
  new Option('--profile <folder>', "write CPU profiles of Weir's threads there").argParser((path) =>
    resolve(path),
  )

export function parseOptions(): Options {
  const command = new Command('npm run bench --')
    .description(
      'Runs one job on Weir and on Kafka Streams, in turn, and checks every row that each writes. ' +
        'Starts Kafka and a registry, unless WEIR_BROKERS and WEIR_REGISTRY name them.',
    )
    .addOption(new Option('--workload <name>', 'the work').choices(workloadNames).default('order-status'))
    .option('--orders <n>', 'the size of the input', atLeast(1), 1_000_000)
    .option('--rounds <n>', 'runs of each side; with 0, only set up or clear away', atLeast(0), 3)
    .addOption(new Option('--only <side>', 'run one side').choices(Object.keys(SIDES)))
    .option('--json', 'end with one line of JSON: the median events a second')
    .option('--keep', 'leave the input in Kafka afterwards')
    .option('--reuse', "use the input that --keep left, and first delete the job's table, state and group")
    .addOption(profileOption())
    .addOption(
      new Option('--operators [case...]', 'measure each operator, on Weir alone')
        .choices(CASES.map(({ name }) => name))
        .conflicts(['workload', 'orders', 'rounds', 'only', 'json', 'keep', 'reuse']),
    )
    .option('--events <n>', 'the size of the input for --operators', atLeast(100), 500_000)
    .parse()
  const options = command.opts<Options>()
  if ((options.keep || options.reuse) && !(process.env.WEIR_BROKERS && process.env.WEIR_REGISTRY)) {
    command.error(
      '--keep and --reuse need services that outlast the run. ' +
        'Start them with `npx jiti test/services/serve.ts --speed`, and set the variables that it prints.',
    )
  }
  return options
}
