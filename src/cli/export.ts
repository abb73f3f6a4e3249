import { extname } from 'node:path'
import { exportRecords, type ArchiveFormat } from '../admin/export.js'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { loadProject } from '../project/project.js'
import { counted, OutputClosed, print, printable } from './output.js'
import { periodOf } from './period.js'
import { writeWhole } from './whole-file.js'
import { withServices } from './with-services.js'

export interface ExportOptions {
  readonly json?: boolean
  readonly out?: string
  readonly format?: ArchiveFormat
  readonly since?: string
  readonly until?: string
  readonly force?: boolean
}

const FORMATS = new Map<string, ArchiveFormat>([
  ['.avro', 'avro'],
  ['.jsonl', 'jsonl'],
  ['.ndjson', 'jsonl'],
  ['.json', 'jsonl'],
])

export async function exportTo(name: string, options: ExportOptions): Promise<void> {
  if (options.out === '') throw new WeirError('--out must not be empty.')
  const out = options.out === '-' ? undefined : options.out
  const format = options.format ?? (out === undefined ? 'jsonl' : FORMATS.get(extname(out).toLowerCase()))
  if (!format)
    throw new WeirError(
      `Cannot tell the format of ${out}. End its name in .avro or .jsonl, or pass --format.`,
    )
  if (format === 'avro' && out === undefined && process.stdout.isTTY)
    throw new WeirError('Avro is not for a terminal. Pass --out, or redirect the output.')
  const { since, until } = periodOf(options)

  const project = await loadProject()
  const request = { channel: project.channel(name), format, since, until }
  await withServices(project.settings, async (services) => {
    const run = (write: (bytes: Buffer) => Promise<void>) => exportRecords(services, request, write)
    const result = await (out === undefined
      ? run(toStandardOutput)
      : writeWhole(out, options.force ?? false, run))
    const { exported, undecodable } = result
    if (undecodable > 0)
      log.warn(
        `${undecodable} of the records cannot be decoded. The archive has their bytes, and the reason.`,
      )
    const summary = `Exported ${counted(exported, 'record')} of ${name}`
    if (out === undefined) log.info(`${summary}.`)
    else
      await print([
        options.json
          ? JSON.stringify({ topic: name, file: out, format, ...result })
          : `${summary} to ${out}.`,
      ])
  })
}

function toStandardOutput(bytes: Buffer): Promise<void> {
  // Only JSON Lines get to a terminal.
  const shown = process.stdout.isTTY ? bytes.toString().replace(/[^\n]+/g, printable) : bytes
  return new Promise((resolve, reject) => {
    process.stdout.write(shown, (error?: NodeJS.ErrnoException | null) => {
      if (!error) return resolve()
      reject(
        error.code === 'EPIPE'
          ? new OutputClosed()
          : new WeirError(`Cannot write to standard output: ${error.message}`),
      )
    })
  })
}
