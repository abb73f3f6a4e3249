import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import type { Jiti } from 'jiti'
import { messageOf, WeirError } from '../base/errors.js'
import { userFrames } from '../base/stack.js'
import { codePath } from './folder.js'

const SOURCE = /\.[cm]?[jt]s$/
const NOT_A_MODULE = /(^|[\\/])([._]|node_modules)|\.(test|spec|d)\.[cm]?[jt]s$/

/** Windows PowerShell's `>` and Notepad's "Unicode" write it. TypeScript reads such a file, and Node does not. */
const UTF16_BOM = [0xff, 0xfe]

let loader: Jiti | undefined

/** Imports a user's TypeScript or JavaScript file, with no build step. */
export async function importFile(file: string, explain = errorIn): Promise<Record<string, unknown>> {
  try {
    const jiti = (loader ??= (await import('jiti')).createJiti(import.meta.url, {
      nativeModules: ['weir-streams'],
    }))
    const bytes = readFileSync(file)
    if (bytes[0] !== UTF16_BOM[0] || bytes[1] !== UTF16_BOM[1]) return exportsOf(await jiti.import(file))
    const source = new TextDecoder('utf-16').decode(bytes)
    return (await jiti.evalModule(source, { filename: file, async: true, forceTranspile: true })) as Record<
      string,
      unknown
    >
  } catch (error) {
    throw explain(file, error)
  }
}

/** Node gives all the exports of a file that was compiled to CommonJS as its default export. */
function exportsOf(imported: Record<string, unknown>): Record<string, unknown> {
  const inner = imported.default as Record<string, unknown> | null | undefined
  return inner?.__esModule ? inner : imported
}

/** An error from a user's file, as one message that says where it is. */
export function errorIn(file: string, error: unknown): WeirError {
  const reason = messageOf(error).replace(/\nRequire stack:[^]*/, '')
  const hint = /^Cannot find module '[@\w][^']*'$/.test(reason) ? '. Install it, or run `npm install`.' : ''
  return new WeirError(`${placeOf(file, error)}: ${reason}${hint}`, { cause: error })
}

export function placeOf(file: string, error: unknown): string {
  return relative('.', userFrames(error)[0]?.replace(/^.*\(|\)$|^at /g, '') ?? file)
}

/** The modules under one of the project's folders, or its compiled output, without tests and names that start with `_` or `.`. */
export function modulesIn(source: string): string[] {
  const folder = codePath(source)
  if (!existsSync(folder)) return []
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => SOURCE.test(name) && !NOT_A_MODULE.test(name))
    .sort()
    .map((name) => join(folder, name))
}
