// Earlier versions of the schemas, from git. Nothing is checked out, and no shell is involved.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { loadSchemaFiles, readSchemaTexts, type SchemaText } from '../avro/schema-files.js'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import { loadOtherFiles } from '../codecs/schema-files.js'
import type { Revision } from './files.js'

const MAIN_BRANCHES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master']
const MOST_COMMITS = 200

export interface Baseline {
  readonly label: string
  readonly commit: string
}

/** Without a ref: where this branch left the main one, which may have gained schemas since. */
export function baselineOf(ref: string | undefined): Baseline {
  git('rev-parse', '--git-dir')
  for (const label of ref === undefined ? MAIN_BRANCHES : [ref]) {
    // No ref starts with a dash. From here on git is given only the commit's id.
    const commit = /^[-^]/.test(label)
      ? undefined
      : lineOf('rev-parse', '--verify', '-q', `${label}^{commit}`)
    if (!commit) continue
    return { label, commit: (ref === undefined && lineOf('merge-base', 'HEAD', commit)) || commit }
  }
  throw new WeirError(
    `Git has no ${ref === undefined ? 'main branch' : `commit ${JSON.stringify(ref)}`} here to compare with. ` +
      'Name a branch, tag or commit with --against. In CI, fetch it first: a shallow clone lacks it.',
  )
}

/** The schemas in `dir` at the baseline, and with `history` at each commit before it that changed them. */
export function revisionsOf(dir: string, { label, commit }: Baseline, history: boolean): Revision[] {
  const changes = String(git('rev-list', '--first-parent', `--max-count=${MOST_COMMITS}`, commit, '--', dir))
  const texts = new Map<string, string | undefined>()
  const revisions: Revision[] = []
  // The first of them has the baseline's own files.
  for (const [at, id] of changes.split('\n').filter(Boolean).entries()) {
    const name = at === 0 ? label : `commit ${id.slice(0, 8)}`
    const files = filesAt(id, dir)
    try {
      readBlobs(
        files.filter(({ blob }) => !texts.has(blob)),
        texts,
      )
      const found = files.flatMap(({ file, blob }): SchemaText[] => {
        const text = texts.get(blob)
        return text === undefined ? [] : [{ file, text }]
      })
      revisions.push({
        label: name,
        schemas: loadSchemaFiles(dir, found),
        others: loadOtherFiles(dir, found),
      })
    } catch (error) {
      if (!(error instanceof WeirError) || error instanceof GitFailure) throw error
      // No job can have run on them, and the commit that mends them has to pass.
      if (at === 0)
        log.warn(`the schemas of ${label} are not valid, so earlier ones stand in: ${error.message}`)
    }
    if (!history && revisions.length > 0) break
  }
  return revisions
}

function filesAt(commit: string, dir: string): { file: string; blob: string }[] {
  return String(git('ls-tree', '-r', '-z', commit, '--', `${dir}/`))
    .split('\0')
    .flatMap((line) => {
      const [, blob, path] = /^100\d+ blob (\w+)\t(.*\.(?:avsc|proto|schema\.json))$/is.exec(line) ?? []
      return blob && !/\/\.[^/]*$/.test(path!) ? [{ file: path!.slice(dir.length + 1), blob }] : []
    })
}

/** By way of a folder, so that they are decoded as today's files are. */
function readBlobs(files: readonly { blob: string }[], texts: Map<string, string | undefined>): void {
  const folder = mkdtempSync(join(tmpdir(), 'weir-schemas-'))
  try {
    for (const { blob } of files) writeFileSync(join(folder, `${blob}.avsc`), git('cat-file', 'blob', blob))
    for (const { file, text } of readSchemaTexts(folder)) texts.set(file.replace('.avsc', ''), text)
  } finally {
    rmSync(folder, { recursive: true })
  }
}

class GitFailure extends WeirError {}

function git(...args: string[]): Buffer {
  const { error, status, stdout, stderr } = spawnSync('git', args, { maxBuffer: 2 ** 28 })
  if (status === 0) return stdout
  const cause = error ? `Git could not be run (${error.message})` : `Git says: ${String(stderr).trim()}`
  throw new GitFailure(
    `There are no earlier schemas to compare with. ${cause}. Use --registry instead, or a git clone.`,
  )
}

function lineOf(...args: string[]): string | undefined {
  const { status, stdout } = spawnSync('git', args, { encoding: 'utf8' })
  return status === 0 ? stdout.trim() : undefined
}
