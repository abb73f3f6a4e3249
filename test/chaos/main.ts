import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Argument, Command, InvalidArgumentError } from 'commander'
import { runMutations, runSeeds } from './campaign.js'
import { onBench } from './figures/bench.js'
import { restart, takeover } from './figures/recovery.js'
import { soak } from './figures/soak.js'
import { MUTATIONS } from './mutations.js'

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('It must be a whole number from 1.')
}
const list = (text: string) => text.split(',').map((name) => name.trim())

/** The folder holds the logs, so it stays if the work fails. */
async function inFolder(work: (folder: string) => Promise<boolean>, keep = false): Promise<never> {
  const folder = mkdtempSync(join(tmpdir(), 'weir-chaos-'))
  const passed = await work(folder).catch((error: Error) => console.error(error.message))
  if (keep) console.log(`logs: ${folder}`)
  else if (passed) rmSync(folder, { recursive: true })
  process.exit(passed ? 0 : 1)
}

const program = new Command('npm run chaos --')

program
  .command('rounds', { isDefault: true })
  .description('run the jobs under faults and check their results (the default)')
  .option('--seed <n>', 'the first seed', count, 1)
  .option('--seeds <count>', 'how many seeds to run', count, 1)
  .option('--faults <count>', 'faults in each round', count, 34)
  .option('--only <faults>', 'choose among these, with commas between', list)
  .option('--without <faults>', 'leave these out', list)
  .option('--session <seconds>', "the runners' session timeout (default: chosen by the seed)", count)
  .option('--kafka <version>', "the brokers' version")
  .option('--keep', 'keep the logs of seeds that pass')
  .action((options) => inFolder((folder) => runSeeds(folder, options), options.keep))

program
  .command('mutations')
  .description('break a copy of Weir, and require the checker to notice')
  .addArgument(new Argument('[name...]').choices(Object.keys(MUTATIONS)).default(Object.keys(MUTATIONS)))
  .option('--seed <n>', 'the first seed', count, 1)
  .option('--session <seconds>', "the runners' session timeout", count, 3)
  .action((names, options) => inFolder((folder) => runMutations(folder, names, options)))

program
  .command('soak')
  .description('sample the memory of three runners under a steady load')
  .option('--minutes <count>', 'how long', count, 30)
  .option('--rate <count>', 'events a second', count, 5000)
  .option('--keys <count>', 'how many keys they go round', count, 10_000)
  .action((options) => inFolder((folder) => onBench(folder, (bench) => soak(bench, options))))

for (const [measure, description, keys] of [
  [restart, 'time a restart after kill -9', 1_000_000],
  [takeover, "time the takeover of a dead runner's tasks", 100_000],
] as const) {
  program
    .command(measure.name)
    .description(description)
    .option('--keys <count>', 'keys in the state', count, keys)
    .option('--runs <count>', 'how many kills', count, 3)
    .action((options) => inFolder((folder) => onBench(folder, (bench) => measure(bench, options))))
}

await program.parseAsync()
