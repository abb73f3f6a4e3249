import { createRequire } from 'node:module'
import { Command, InvalidArgumentError, Option } from 'commander'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import type { DlqOptions } from './dlq.js'
import type { RewindOptions } from './rewind.js'
import type { RunOptions } from './run.js'

// Each command is imported when it is chosen, so that none waits for another's libraries.

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string }

const weir = new Command('weir')
  .description('Run RxJS jobs on Apache Kafka, exactly once. Works on the project in the current folder.')
  .version(version)
  .showHelpAfterError('Add --help to see the options.')
  .addHelpText(
    'after',
    '\nWEIR_BROKERS and WEIR_REGISTRY select Kafka. Without them, Weir uses its embedded engine in .weir/.',
  )

function command(parent: Command, usage: string, description: string, example: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print JSON Lines')
    .addHelpText('after', `\nExample:\n  ${example}`)
}

function jobCommand(...declaration: Parameters<typeof command>): Command {
  return command(...declaration).option(
    '--region <name>',
    'the region of a perRegion job (default: WEIR_REGION)',
  )
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.')
  return Number(text)
}

command(weir, 'run [job...]', 'run all jobs, or the ones named', 'weir run order-status --until-idle')
  .option('--until-idle', 'exit once caught up, with nothing in flight')
  .option('--create-topics', 'create the topics that the jobs read or publish to, if they are missing')
  .option('--skip-missing', 'go on from what is left when records that a job needs are gone')
  .option('--threads <count>', 'worker threads (default: one for each core, up to 8)', count)
  .option('--region <name>', 'the region of perRegion jobs (default: WEIR_REGION)')
  .action(async (names: string[], options: RunOptions) => (await import('./run.js')).run(names, options))

command(
  weir,
  'publish <topic> [file]',
  'publish JSON Lines or Avro from a file or standard input',
  'weir publish orders orders.jsonl',
)
  .option('--create-topics', 'create the topic if it is missing')
  .addOption(
    new Option(
      '--timestamps <which>',
      'keep old ones though retention may delete their records, or stamp all anew',
    ).choices(['keep', 'now']),
  )
  .action(async (topic: string, file: string | undefined, options: object) =>
    (await import('./publish.js')).publish(topic, file, options),
  )

command(
  weir,
  'read <name>',
  "print a topic's records or a table's current rows",
  'weir read order-status --json',
)
  .option('--follow', 'keep printing what is committed afterwards')
  .action(async (name: string, options: object) => (await import('./read.js')).read(name, options))

command(weir, 'get <table> <key>', 'print one row of a table', 'weir get order-status order-17').action(
  async (table: string, key: string, options: object) => (await import('./get.js')).get(table, key, options),
)

command(
  weir,
  'export <name>',
  "write a topic's records or a table's rows as an archive",
  'weir export orders --since 7d --out orders.avro',
)
  .option('--out <file>', 'the file to write (default: standard output)')
  .addOption(
    new Option('--format <format>', "default: by the file's extension, or jsonl").choices(['avro', 'jsonl']),
  )
  .option('--since <time>', 'only records from then on: 2h back, or 2027-01-31T14:30 (local without a zone)')
  .option('--until <time>', 'only records from before then')
  .option('--force', 'replace the file if it exists')
  .action(async (name: string, options: object) => (await import('./export.js')).exportTo(name, options))

jobCommand(
  weir,
  'why <job> <key>',
  'explain what a job holds for a key, and what it waits for',
  'weir why order-status order-17',
).action(async (job: string, key: string, options: object) =>
  (await import('./why.js')).why(job, key, options),
)

jobCommand(
  weir,
  'rewind <job>',
  "take a job's offsets and state back together",
  'weir rewind order-status --to 1d',
)
  .requiredOption(
    '--to <target>',
    'start, a duration back such as 1d, a time (local without a zone), or a snapshot',
  )
  .option('--dry-run', 'print the plan and stop')
  .option('--yes', 'do not ask')
  .option('--resend', 'call effects and publish events again for the records that are reread')
  .option('--no-resend', 'do not')
  .option('--skip-missing', 'go to the oldest input that is left, with --to start or for a job with no state')
  .action(async (job: string, options: RewindOptions) => (await import('./rewind.js')).rewind(job, options))

jobCommand(
  weir,
  'snapshot <job> [name]',
  'name the present as a point to rewind to',
  'weir snapshot order-status before-v2',
)
  .option('--list', 'list the snapshots, as with no name')
  .option('--delete', 'delete the one named')
  .action(async (job: string, name: string | undefined, options: object) =>
    (await import('./snapshot.js')).snapshot(job, name, options),
  )

jobCommand(
  weir,
  'pause <job>',
  'stop a job in all its runners, until it is resumed',
  'weir pause order-status',
).action(async (job: string, options: object) => (await import('./pause.js')).setPaused(job, true, options))

jobCommand(weir, 'resume <job>', 'let a paused job go on', 'weir resume order-status').action(
  async (job: string, options: object) => (await import('./pause.js')).setPaused(job, false, options),
)

const dlq = weir.command('dlq').description("list, redrive or drop a job's dead letters")

function dlqCommand(name: string, description: string, flags: string): Command {
  return jobCommand(dlq, `${name} <job>`, description, `weir dlq ${name} order-status ${flags}`)
    .option('--key <key>', 'only this key (may be repeated)', (key, keys: string[] = []) => [...keys, key])
    .option('--error <text>', 'only those whose reason has this text')
    .option('--since <time>', 'only those from then on: 2h back, or 2027-01-31T14:30 (local without a zone)')
    .option('--until <time>', 'only those from before then')
}

dlqCommand('list', 'print the letters that are neither redriven nor dropped', '--since 2h').action(
  async (job: string, options: DlqOptions) => (await import('./dlq.js')).list(job, options),
)

dlqCommand('redrive', 'send letters back into the job, each once', '--error timeout').action(
  async (job: string, options: DlqOptions) => (await import('./dlq.js')).settle('redrive', job, options),
)

dlqCommand('drop', 'give up on letters for good', '--key order-17')
  .addOption(new Option('--all', 'drop every letter').conflicts(['key', 'error', 'since', 'until']))
  .action(async (job: string, options: DlqOptions) => (await import('./dlq.js')).settle('drop', job, options))

const schemas = weir.command('schemas').description('generate types from schemas/*.avsc, or register them')

command(schemas, 'types', 'write schemas/index.ts', 'weir schemas types').action(async (options: object) =>
  (await import('./schemas.js')).types(options),
)

command(schemas, 'register', "register each topic's and table's schema", 'weir schemas register').action(
  async (options: object) => (await import('./schemas.js')).register(options),
)

try {
  await weir.parseAsync()
} catch (error) {
  if (!(error instanceof WeirError)) throw error
  log.error(error.message)
  process.exitCode = 1
}
// A user's files may have opened connections that nothing will close.
process.stdout.write('', () => process.exit())
