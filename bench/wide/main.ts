// Times the client, the commands and unusual inputs, on both engines. docs/speed.md gives the method.
import { Argument, Command, Option } from 'commander'
import { useServices } from '../../test/services/index.js'
import { profileOption, scaleOption } from '../options.js'
import { clientTable } from './client.js'
import { commandsTable } from './commands.js'
import { ODD_CASES } from './odd-cases.js'
import { oddInputTables, type OddOptions } from './odd-inputs.js'
import type { Engine } from './site.js'

interface Options extends OddOptions {
  only?: 'embedded' | 'kafka'
}

const PARTS: Record<string, (engines: Engine[], options: Options) => Promise<string>> = {
  client: (engines, { scale }) => clientTable(engines, scale),
  commands: (engines, { scale }) => commandsTable(engines, scale),
  inputs: oddInputTables,
}

async function main(parts: string[], options: Options): Promise<void> {
  const services = options.only === 'embedded' ? undefined : await useServices({ tunedFor: 'speed' })
  const engines: Engine[] = options.only === 'kafka' ? [] : [{ label: 'Embedded' }]
  if (services) engines.push({ label: 'Kafka', kafka: services.env })
  try {
    for (const part of parts.length > 0 ? parts : Object.keys(PARTS)) {
      try {
        console.log(`${await PARTS[part]!(engines, options)}\n`)
      } catch (error) {
        console.error(`${part} failed: ${(error as Error).message}`)
        process.exitCode = 1
      }
    }
  } finally {
    await services?.stop()
  }
}

await new Command('npm run bench:wide --')
  .description("Times Weir's client, its commands and a job on unusual inputs, and checks what each gives.")
  .addArgument(new Argument('[part...]', 'all of them, if none is named').choices(Object.keys(PARTS)))
  .addOption(
    new Option('--cases <case...>', 'the inputs to compare with the plain one').choices(
      Object.keys(ODD_CASES),
    ),
  )
  .addOption(new Option('--only <engine>', 'run one engine').choices(['embedded', 'kafka']))
  .addOption(scaleOption())
  .addOption(profileOption())
  .action(main)
  .parseAsync()
