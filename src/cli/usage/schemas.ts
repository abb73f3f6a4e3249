import type { Command } from 'commander'
import { command } from './command.js'

export function addSchemaCommands(weir: Command): void {
  const schemas = weir.command('schemas').description('generate types from schemas/*.avsc, or register them')

  command(schemas, 'types', 'write schemas/index.ts', 'weir schemas types').action(async (options: object) =>
    (await import('../schemas.js')).types(options),
  )

  command(schemas, 'register', "register each topic's and table's schema", 'weir schemas register').action(
    async (options: object) => (await import('../schemas.js')).register(options),
  )
}
