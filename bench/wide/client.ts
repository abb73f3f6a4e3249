import { fileURLToPath } from 'node:url'
import { markdownTable } from '../report.js'
import { atSite, timeNode, type Engine } from './site.js'

const JITI = fileURLToPath(new URL('../../node_modules/jiti/lib/jiti-cli.mjs', import.meta.url))

export async function clientTable(engines: Engine[], scale: number): Promise<string> {
  const args = [JITI, 'client-calls.ts', String(Math.max(1000, Math.round(200_000 * scale)))]
  const columns: Record<string, string>[] = []
  for (const engine of engines) {
    const { output } = await atSite(engine, {}, (site) => timeNode(args, site.env))
    columns.push(JSON.parse(output) as Record<string, string>)
  }
  return markdownTable([
    ['Client', ...engines.map(({ label }) => label)],
    ...Object.keys(columns[0]!).map((call) => [call, ...columns.map((column) => column[call]!)]),
  ]).join('\n')
}
