import { WeirError } from '../base/errors.js'
import { Reader } from '../client/reader.js'
import { sourceOf } from '../client/shown-record.js'
import { loadProject } from '../project/project.js'
import { copiesOf } from '../state/files.js'
import { print, printable } from './output.js'
import { jsonLine, rowLine } from './record-lines.js'
import { withServices } from './with-services.js'

export async function get(name: string, key: string, options: { json?: boolean }): Promise<void> {
  const project = await loadProject()
  const table = project.channel(name)
  if (table.kind !== 'table') {
    throw new WeirError(
      `${name} is a topic, and only a table has rows. \`weir read ${name}\` prints its records.`,
    )
  }
  await withServices(project.settings, async (services) => {
    const reader = await Reader.open(services, sourceOf(table))
    const owner = project.ownerOf(table)
    const copies = (partition: number): string[] =>
      owner === undefined ? [] : copiesOf(project.settings.dataDir, owner, partition)
    const row = await reader.row(key, owner === undefined, copies)
    if (!row) throw new WeirError(`The table ${name} has no row with the key "${printable(key)}".`)
    if (row.error !== undefined) process.exitCode = 1
    await print([options.json ? jsonLine(row) : rowLine(row)])
  })
}
