import { InvalidArgumentError, type Command } from 'commander'

export function command(parent: Command, usage: string, description: string, example: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print JSON Lines')
    .addHelpText('after', `\nExample:\n  ${example}\n\nExits with 0 on success, and with 1 on a failure.`)
}

export function jobCommand(...declaration: Parameters<typeof command>): Command {
  return command(...declaration).option(
    '--region <name>',
    'the region of a perRegion job (default: WEIR_REGION)',
  )
}

export function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.')
  return Number(text)
}
