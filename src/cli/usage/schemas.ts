import { InvalidArgumentError, Option, type Command } from 'commander'
import { LEVELS, type Level } from '../../evolution/levels.js'
import type { ChangeOptions } from '../schema-changes.js'
import { command } from './command.js'

export function addSchemaCommands(weir: Command): void {
  const schemas = weir
    .command('schemas')
    .description('generate types from schemas/*.avsc, check a change, or register them')

  command(schemas, 'types', 'write schemas/index.ts', 'weir schemas types').action(async (options: object) =>
    (await import('../schemas.js')).types(options),
  )

  changeCommand(
    schemas,
    'check',
    'check that changes to schemas are compatible',
    'weir schemas check --against main',
  )
    .option(
      '--against <ref>',
      'the git ref to compare with (default: the registry if one is set, else the main branch)',
    )
    .addOption(
      new Option('--registry', 'compare with the registry, even the embedded one').conflicts('against'),
    )
    .action(async (options: ChangeOptions) => (await import('../schema-changes.js')).check(options))

  changeCommand(
    schemas,
    'register',
    "register each topic's and table's schema",
    'weir schemas register --dry-run',
  )
    .option('--dry-run', 'show the plan, and change nothing')
    .option('--lift-rule', "with --allow-breaking: set the subject's rule to NONE for this one version")
    .action(async (options: ChangeOptions) => (await import('../schema-changes.js')).register(options))
}

function changeCommand(...declaration: Parameters<typeof command>): Command {
  return command(...declaration)
    .option('--compatibility <level>', `one of ${LEVELS.join(', ')}`, level, 'FULL_TRANSITIVE')
    .option('--allow-breaking <name...>', 'accept a breaking change to these subjects or schemas')
    .addHelpText('after', 'Exits with 2 if a change is not compatible.')
}

function level(text: string): Level {
  const found = LEVELS.find((name) => name === text.toUpperCase().replace('-', '_'))
  if (!found) throw new InvalidArgumentError(`It must be one of ${LEVELS.join(', ')}.`)
  return found
}
