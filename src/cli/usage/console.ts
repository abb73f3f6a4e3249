import { InvalidArgumentError, type Command } from 'commander'
import type { ConsoleOptions } from '../console.js'
import { command } from './command.js'

export function addConsoleCommand(weir: Command): void {
  command(weir, 'console', 'serve a web page to watch, inspect and repair jobs', 'weir console --port 8080')
    .option('--port <number>', 'the port, or 0 for any that is free', port, 4680)
    .option('--host <address>', 'the address to listen on; any but loopback needs a token', '127.0.0.1')
    .option('--token <token>', 'what visitors must give (default: WEIR_CONSOLE_TOKEN)')
    .option(
      '--allow-host <name>',
      "another name that it answers to, such as a proxy's (may be repeated)",
      (name, names: string[] = []) => [...names, name],
    )
    .action(async (options: ConsoleOptions) => (await import('../console.js')).runConsole(options))
}

function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65536) return Number(text)
  throw new InvalidArgumentError('It must be a number from 0 to 65535.')
}
