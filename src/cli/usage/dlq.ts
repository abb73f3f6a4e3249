import { Option, type Command } from 'commander'
import type { DlqOptions } from '../dlq.js'
import { jobCommand } from './command.js'

export function addDlqCommands(weir: Command): void {
  const dlq = weir.command('dlq').description("list, redrive or drop a job's dead letters")

  function dlqCommand(name: string, description: string, flags: string): Command {
    return jobCommand(dlq, `${name} <job>`, description, `weir dlq ${name} order-status ${flags}`)
      .option('--key <key>', 'only this key (may be repeated)', (key, keys: string[] = []) => [...keys, key])
      .option('--error <text>', 'only those whose reason has this text')
      .option(
        '--since <time>',
        'only those from then on: 2h back, or 2027-01-31T14:30 (local without a zone)',
      )
      .option('--until <time>', 'only those from before then')
  }

  dlqCommand('list', 'print the letters that are neither redriven nor dropped', '--since 2h').action(
    async (job: string, options: DlqOptions) => (await import('../dlq.js')).list(job, options),
  )

  dlqCommand('redrive', 'send letters back into the job, each once', '--error timeout').action(
    async (job: string, options: DlqOptions) => (await import('../dlq.js')).settle('redrive', job, options),
  )

  dlqCommand('drop', 'give up on letters for good', '--key order-17')
    .addOption(new Option('--all', 'drop every letter').conflicts(['key', 'error', 'since', 'until']))
    .action(async (job: string, options: DlqOptions) =>
      (await import('../dlq.js')).settle('drop', job, options),
    )
}
