import { createRequire } from 'node:module'
import { Command } from 'commander'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { PACKAGE_FOLDER } from '../base/package-files.js'
import { addConsoleCommand } from './usage/console.js'
import { addDataCommands } from './usage/data.js'
import { addDlqCommands } from './usage/dlq.js'
import { addJobCommands } from './usage/jobs.js'
import { addProjectCommands } from './usage/project.js'
import { addRunCommand } from './usage/run.js'
import { addSchemaCommands } from './usage/schemas.js'

// Usage is declared in usage/. A command's own module is imported when it is chosen,
// so that none waits for another's libraries.

const { version } = createRequire(PACKAGE_FOLDER)('./package.json') as { version: string }

const weir = new Command('weir')
  .description('Run RxJS jobs on Apache Kafka, exactly once. Works on the project in the current folder.')
  .version(version)
  .showHelpAfterError('Add --help to see the options.')
  .addHelpText(
    'after',
    '\nWEIR_BROKERS and WEIR_REGISTRY select Kafka. Without them, Weir uses its embedded engine in .weir/.',
  )
  .hook('preAction', async () => (await import('../project/known-variables.js')).checkVariables())

addRunCommand(weir)
addDataCommands(weir)
addJobCommands(weir)
addDlqCommands(weir)
addConsoleCommand(weir)
addSchemaCommands(weir)
addProjectCommands(weir)

async function main(): Promise<void> {
  try {
    await weir.parseAsync()
  } catch (error) {
    if (!(error instanceof WeirError)) throw error
    log.error(error.message)
    process.exitCode = 1
  }
  // A user's files may have opened connections that nothing will close.
  process.stdout.write('', () => process.exit())
}

void main()
