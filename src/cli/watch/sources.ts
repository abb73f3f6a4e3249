import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { createJiti } from 'jiti'
import { isWeirFrame } from '../../base/stack.js'
import { GENERATED_HEADER } from '../../codecs/typegen/index.js'
import { configFile } from '../../project/folder.js'
import { modulesIn } from '../../project/modules.js'

/** Read from the text, so that it works on a file that does not parse. A match in a comment does no harm. */
const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]/g
const SCHEMA = /(^|[\\/])[^.\\/][^\\/]*\.(avsc|proto|schema\.json)$/i

interface Source {
  readonly stamp: string
  readonly generated: boolean
  /** The file behind each specifier, where it has been found. */
  readonly imports: Map<string, string | undefined>
}

/**
 * The files that a runner loads. They are polled, which also works for editors that save by renaming, and on
 * folders mounted into a container.
 */
export class Sources {
  private readonly resolver = createJiti(import.meta.url)
  private known = new Map<string, Source>()

  /** The files changed, added or removed since the last call. `retry` looks again for imports that were missing. */
  changes(retry: boolean): string[] {
    const before = this.known
    const now = new Map<string, Source>()
    const waiting = new Set(entryFiles())
    for (const file of waiting) {
      const source = look(file, before.get(file))
      if (!source) continue
      now.set(file, source)
      for (const [specifier, known] of source.imports) {
        const stale = source !== before.get(file) || (retry && !(known && existsSync(known)))
        const target = stale ? this.find(specifier, file) : known
        source.imports.set(specifier, target)
        if (target && !/[\\/]node_modules[\\/]/.test(target) && !isWeirFrame(target)) waiting.add(target)
      }
    }
    this.known = now
    // The runner writes the generated types itself, after a change that has been seen already.
    return [...new Set([...now.keys(), ...before.keys()])].filter(
      (file) => now.get(file)?.stamp !== before.get(file)?.stamp && !now.get(file)?.generated,
    )
  }

  private find(specifier: string, from: string): string | undefined {
    const url = this.resolver.esmResolve(specifier, { parentURL: from, try: true })
    return url?.startsWith('file:') ? fileURLToPath(url) : undefined
  }
}

function entryFiles(): string[] {
  const schemas = existsSync('schemas') ? readdirSync('schemas', { recursive: true, encoding: 'utf8' }) : []
  return [
    ...modulesIn('jobs'),
    ...modulesIn('schemas'),
    ...schemas.filter((name) => SCHEMA.test(name)).map((name) => resolve('schemas', name)),
    ...[configFile() ?? []].flat(),
    resolve('package.json'),
  ]
}

function look(file: string, last: Source | undefined): Source | undefined {
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile()) return undefined
  const stamp = `${stats.ino} ${stats.mtimeMs} ${stats.size}`
  if (stamp === last?.stamp) return last
  const text = readFileSync(file, 'utf8')
  return {
    stamp,
    generated: text.startsWith(GENERATED_HEADER),
    imports: new Map(Array.from(text.matchAll(IMPORT), (match) => [match[1]!, undefined])),
  }
}
