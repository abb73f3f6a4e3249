import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'

export function stateFile(folder: string, partition: number): string {
  return join(folder, `${partition}.mdb`)
}

/** The partitions of which a folder has a copy. */
export function savedPartitions(folder: string): number[] {
  return existsSync(folder)
    ? readdirSync(folder).flatMap((name) => (/^\d+\.mdb$/.test(name) ? parseInt(name) : []))
    : []
}
