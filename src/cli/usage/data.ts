import { Option, type Command } from 'commander'
import { command } from './command.js'

export function addDataCommands(weir: Command): void {
  command(
    weir,
    'publish <topic> [file]',
    'publish JSON or Avro from a file or standard input',
    'weir publish orders orders.jsonl',
  )
    .option('--create-topics', 'create the topic if it is missing')
    .option('--encoding <name>', 'of JSON that has no byte order mark and is not UTF-8, such as windows-1252')
    .addOption(
      new Option(
        '--timestamps <which>',
        'keep old ones though retention may delete their records, or stamp all anew',
      ).choices(['keep', 'now']),
    )
    .action(async (topic: string, file: string | undefined, options: object) =>
      (await import('../publish.js')).publish(topic, file, options),
    )

  command(
    weir,
    'read <name>',
    "print a topic's records or a table's current rows",
    'weir read order-status --json',
  )
    .option('--follow', 'keep printing what is committed afterwards')
    .action(async (name: string, options: object) => (await import('../read.js')).read(name, options))

  command(weir, 'get <table> <key>', 'print one row of a table', 'weir get order-status order-17').action(
    async (table: string, key: string, options: object) =>
      (await import('../get.js')).get(table, key, options),
  )

  command(
    weir,
    'export <name>',
    "write a topic's records or a table's rows as an archive",
    'weir export orders --since 7d --out orders.avro',
  )
    .option('--out <file>', 'the file to write (default: standard output)')
    .addOption(
      new Option('--format <format>', "default: by the file's extension, or jsonl").choices([
        'avro',
        'jsonl',
      ]),
    )
    .option(
      '--since <time>',
      'only records from then on: 2h back, or 2027-01-31T14:30 (local without a zone)',
    )
    .option('--until <time>', 'only records from before then')
    .option('--force', 'replace the file if it exists')
    .action(async (name: string, options: object) => (await import('../export.js')).exportTo(name, options))
}
