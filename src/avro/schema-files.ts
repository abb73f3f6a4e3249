import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join, sep } from 'node:path'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { messageOf, WeirError } from '../base/errors.js'
import type { AvroType } from './avsc.js'
import { parseExactly } from './json-text.js'
import { parseType } from './parse-type.js'
import { Names } from './stand-alone.js'

const require = createRequire(import.meta.url)

export interface SchemaText {
  /** Relative to the folder, with forward slashes. */
  readonly file: string
  readonly text: string
}

export interface LoadedSchema {
  readonly file: string
  /** The schema's JSON, with every name that it uses defined inside it. */
  readonly definition: unknown
  readonly type: AvroType
}

function isAvro({ file }: SchemaText): boolean {
  return /\.avsc$/i.test(file)
}

/** The text of each schema file, in any format, under `dir`, in a fixed order, with no BOM and with Unix line ends. */
export function readSchemaTexts(dir: string): SchemaText[] {
  if (!existsSync(dir)) return []
  return readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.(?:avsc|proto|schema\.json)$/i.test(path) && !basename(path).startsWith('.'))
    .map((path) => path.replaceAll(sep, '/'))
    .sort()
    .map((file) => {
      const bytes = inFile(dir, file, () => readFileSync(join(dir, file)))
      const text = legacyHookDecode(bytes)
      // It stands for bytes that are invalid.
      if (text.includes('\ufffd'))
        throw new WeirError(`${join(dir, file)} is not UTF-8 or UTF-16 text. Save it as UTF-8.`)
      return { file, text: text.replace(/\r\n?/g, '\n') }
    })
}

/** One schema for each file, or for each entry of a file that holds a list. */
export function loadSchemaFiles(dir: string, texts = readSchemaTexts(dir)): LoadedSchema[] {
  const names = new Names()
  const sources = texts
    .filter(isAvro)
    .map(({ file, text }) => ({ origin: file, json: parseFile(join(dir, file), text) }))
  for (const source of sources) inFile(dir, source.origin, () => names.add(source))
  return sources.flatMap((source) =>
    inFile(dir, source.origin, () =>
      (Array.isArray(source.json) ? source.json : [source.json]).map((root) => {
        const definition = names.standAlone(source, root)
        return { file: source.origin, definition, type: parseType(definition) }
      }),
    ),
  )
}

export function parseFile(path: string, text: string): unknown {
  const { default: stripJsonComments } =
    require('strip-json-comments') as typeof import('strip-json-comments')
  try {
    // Apache's parser allows comments. They become spaces, so positions stay.
    return parseExactly(stripJsonComments(text))
  } catch (error) {
    const [, cause = reasonOf(error), position] = /^(.*) at position (\d+)$/s.exec(messageOf(error)) ?? []
    const line = position ? `, line ${text.slice(0, Number(position)).split('\n').length}` : ''
    throw new WeirError(`${path}${line}: not valid JSON: ${cause}.`)
  }
}

export function inFile<T>(dir: string, file: string, work: () => T): T {
  try {
    return work()
  } catch (error) {
    throw new WeirError(`${join(dir, file)}: ${reasonOf(error).replace(/(?<!\?)$/, '.')}`)
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof RangeError) return 'it is nested too deeply'
  return messageOf(error).replace(
    /^duplicate union branch name: (.*)/,
    'a union has two branches of type $1. Avro allows one, whatever their logical types: wrap each in a record',
  )
}
