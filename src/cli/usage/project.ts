import type { Command } from 'commander'
import type { InitOptions } from '../init/index.js'
import type { TopicsOptions } from '../topics.js'
import { command } from './command.js'

export function addProjectCommands(weir: Command): void {
  command(weir, 'init [folder]', 'make a project with a job, its schemas and a test', 'weir init my-jobs')
    .option('--no-install', 'do not run npm install')
    .action(async (folder: string | undefined, options: InitOptions) =>
      (await import('../init/index.js')).init(folder ?? '.', options),
    )

  addTopicCommands(weir)
}

function addTopicCommands(weir: Command): void {
  const topics = weir
    .command('topics')
    .description('compare topics with their declarations, or make them agree')
  const topicCommand = (name: string, description: string, flags: string): Command =>
    command(topics, name, description, `weir topics ${name} ${flags}`)
      .option('--allow <topic...>', 'accept changes to these topics that delete records or move keys')
      .option('--region <name>', 'a new region for perRegion jobs (default: WEIR_REGION)')

  topicCommand('plan', 'show what apply would do, and change nothing', '--check')
    .option('--check', 'exit with 2 if anything differs')
    .action(async (options: TopicsOptions) => (await import('../topics.js')).plan(options))

  topicCommand('apply', 'create missing topics, and change those that differ', '--allow orders')
    .addHelpText('after', 'Exits with 2 if a change is held back.')
    .action(async (options: TopicsOptions) => (await import('../topics.js')).apply(options))
}
