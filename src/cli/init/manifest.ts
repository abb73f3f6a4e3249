import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf, WeirError } from '../../base/errors.js'
import { originOf } from './origin.js'

type Section = 'scripts' | 'dependencies' | 'devDependencies'
type Manifest = Partial<Record<Section, Record<string, string>>>

const NPM_PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
const FRESH = '{ "private": true, "type": "module" }'

/** Adds what the project's package.json lacks, and changes nothing that it has. */
export function completeManifest(root: string, project: string): 'created' | 'extended' | 'kept' {
  const path = join(project, 'package.json')
  const exists = existsSync(path)
  const text = exists ? new TextDecoder().decode(readFileSync(path)) : FRESH
  const manifest = parse(path, text)
  const before = JSON.stringify(manifest)
  const own = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as Manifest
  const ranges = { ...own.dependencies, ...own.devDependencies }
  const need = (section: Section, name: string, range = ranges[name]!): void => {
    if (!(name in { ...manifest.dependencies, ...manifest.devDependencies }))
      (manifest[section] ??= {})[name] = range
  }

  const scripts = (manifest.scripts ??= {})
  if (scripts.test === NPM_PLACEHOLDER) delete scripts.test
  scripts.start ??= 'weir run'
  scripts.test ??= 'vitest run --dir test'
  need('dependencies', 'rxjs')
  need('dependencies', 'weir-streams', originOf(root, project))
  need('devDependencies', '@types/node')
  // Weir's own `typescript` is the older library that its linter needs.
  need('devDependencies', 'typescript', ranges['@typescript/native']!.replace('npm:typescript@', ''))
  need('devDependencies', 'vitest')

  if (JSON.stringify(manifest) === before) return 'kept'
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? 2
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n'
  writeFileSync(path, `${JSON.stringify(manifest, null, indent)}\n`.replaceAll('\n', lineEnd))
  return exists ? 'extended' : 'created'
}

function parse(path: string, text: string): Manifest {
  try {
    const manifest: unknown = JSON.parse(text)
    if (manifest?.constructor !== Object) throw new Error('it must hold an object')
    return manifest
  } catch (error) {
    throw new WeirError(`${path} is not valid: ${messageOf(error)}. Mend it, and run this again.`)
  }
}
