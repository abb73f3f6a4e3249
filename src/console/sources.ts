import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'

const CODE = /\.[cm]?[jt]s$/
/** Elsewhere, a JSON file is more likely output than something that a job imports. */
const DECLARATION = /^(jobs|schemas)[\\/].*\.(avsc|proto|json)$/
const SKIPPED = /^(\.|node_modules$)/

/** Text that changes whenever a source file of the project in the current folder does. */
export async function sourcesStamp(folder = '.'): Promise<string> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => [])
  const stamps = entries.map(async (entry) => {
    const path = join(folder, entry.name)
    if (SKIPPED.test(entry.name)) return ''
    if (entry.isDirectory() || path === 'jobs' || path === 'schemas') return sourcesStamp(path)
    if (!CODE.test(path) && !DECLARATION.test(path)) return ''
    // An editor may be replacing it just now.
    const found = await stat(path).catch(() => undefined)
    return `${path} ${found?.mtimeMs} ${found?.size}\n`
  })
  return (await Promise.all(stamps)).join('')
}
