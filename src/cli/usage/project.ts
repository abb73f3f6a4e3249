import type { Command } from 'commander'

export function addProjectCommands(weir: Command): void {
  void weir
}
