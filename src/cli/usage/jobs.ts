import type { Command } from 'commander'
import type { RewindOptions } from '../rewind.js'
import { command, jobCommand } from './command.js'

export function addJobCommands(weir: Command): void {
  command(
    weir,
    'status [job]',
    "show each job's state, members, lag, parked messages and dead letters",
    'weir status order-status --max-lag 30s',
  )
    .option('--region <name>', 'only this region of perRegion jobs (default: all that have run)')
    .option('--watch', 'show it again every 2 seconds')
    .option('--check', 'exit with 2 if a job needs attention')
    .option('--max-lag <limit>', 'the same, and also if lag is over a number of records or a duration')
    .action(async (job: string | undefined, options: object) =>
      (await import('../status.js')).status(job, options),
    )

  jobCommand(
    weir,
    'why <job> <key>',
    'explain what a job holds for a key, and what it waits for',
    'weir why order-status order-17',
  ).action(async (job: string, key: string, options: object) =>
    (await import('../why.js')).why(job, key, options),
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
    .option(
      '--skip-missing',
      'go to the oldest input that is left, with --to start or for a job with no state',
    )
    .action(async (job: string, options: RewindOptions) =>
      (await import('../rewind.js')).rewind(job, options),
    )

  jobCommand(
    weir,
    'snapshot <job> [name]',
    'name the present as a point to rewind to',
    'weir snapshot order-status before-v2',
  )
    .option('--list', 'list the snapshots, as with no name')
    .option('--delete', 'delete the one named')
    .action(async (job: string, name: string | undefined, options: object) =>
      (await import('../snapshot.js')).snapshot(job, name, options),
    )

  jobCommand(
    weir,
    'pause <job>',
    'stop a job in all its runners, until it is resumed',
    'weir pause order-status',
  ).action(async (job: string, options: object) =>
    (await import('../pause.js')).setPaused(job, true, options),
  )

  jobCommand(weir, 'resume <job>', 'let a paused job go on', 'weir resume order-status').action(
    async (job: string, options: object) => (await import('../pause.js')).setPaused(job, false, options),
  )
}
