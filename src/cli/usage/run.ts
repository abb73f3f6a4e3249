import type { Command } from 'commander'
import type { RunOptions } from '../run.js'
import { command, count } from './command.js'

export function addRunCommand(weir: Command): void {
  const run = command(
    weir,
    'run [job...]',
    'run all jobs, or the ones named',
    'weir run order-status --until-idle',
  )
    .option('--until-idle', 'exit once caught up, with nothing in flight')
    .option('--create-topics', 'create the topics that the jobs read or publish to, if they are missing')
    .option('--skip-missing', 'go on from what is left when records that a job needs are gone')
    .option('--threads <count>', 'worker threads (default: one for each core, up to 8)', count)
    .option('--region <name>', 'the region of perRegion jobs (default: WEIR_REGION)')
    .option('--port <port>', 'serve /metrics, /livez and /readyz on this port (default: WEIR_PORT)')
    .option('--host <address>', 'the address to serve them on (default: WEIR_HOST, or 127.0.0.1)')
    .action(async (names: string[], options: RunOptions) => (await import('../run.js')).run(names, options))
  addWatchOption(run)
}

/** The watcher takes the place of the runner, which it starts with the same arguments but this one. */
function addWatchOption(run: Command): void {
  run
    .option('--watch', 'commit and reload when a job, a schema or the config changes')
    .hook('preAction', async () => {
      if (!run.opts().watch) return
      await (
        await import('../watch/index.js')
      ).watch(process.argv.slice(2).filter((arg) => arg !== '--watch'))
      process.exit()
    })
}
