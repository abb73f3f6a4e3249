// It needs no service, and is here because it is slow.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import ts from 'typescript'
import { expect, onTestFinished, test } from 'vitest'
import { blocksOf, PAGES, ROOT } from '../docs/pages.js'

const PRELUDE = join(ROOT, 'test/docs/prelude.ts')
const TUTORIAL = 'docs/tutorial.md'
const INSIDE_RUN =
  'const { checkouts, kitchenReplies, menus, orders, orderStatus, paymentReplies, payments, restaurants, v1, v2 } = sources;'
// With no `weir-source` condition, `weir-streams` is the built package, as users get it.
const OPTIONS = {
  target: ts.ScriptTarget.ES2025,
  lib: ['lib.es2025.d.ts'],
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  types: ['node'],
  strict: true,
  skipLibCheck: true,
  noEmit: true,
}

/** Each is a mistake that the check must find, and what it says. */
const MISTAKES = {
  "orders.pipe(inVersionOrder({ dedline: '30s' }))": /dedline/,
  'orders.pipe(map(({ value }) => value.data.voucher))': /voucher/,
  'orders.pipe(…)': /Invalid character/,
  "const parsed = JSON.parse('1')": /parsed is any/,
  "// jobs/alone.ts\ntopic('orders', OrderPlaced)": /topic is not imported/,
}

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text)
}

/** The tutorial's project is what `weir init` makes, with the schemas that it has the reader save. */
function makeProjects(folder) {
  for (const part of ['jobs', 'schemas'])
    cpSync(join(ROOT, part), join(folder, 'examples', part), { recursive: true })
  cpSync(join(ROOT, 'template'), join(folder, 'tutorial'), { recursive: true })
  for (const { lead, code } of blocksOf(TUTORIAL)) {
    const [, schema] = /`(schemas\/\w+\.avsc)`:\s*$/.exec(lead) ?? []
    if (schema) write(join(folder, 'tutorial', schema), code)
  }
  execFileSync(process.execPath, [join(ROOT, 'bin/weir.js'), 'schemas', 'types'], {
    cwd: join(folder, 'tutorial'),
  })
}

/** A sample whose first line names its file is whole. A fragment with a pipeline and no job is inside `run`. */
function place(folder, sample, index) {
  const { page, code } = sample
  const [, named] = /^\/\/ (\S+\.ts)\n/.exec(code) ?? []
  const file =
    page === TUTORIAL
      ? join(folder, 'tutorial', named ?? `${index}.ts`)
      : join(folder, 'examples', dirname(named ?? '.'), `${index}.ts`)
  const insideRun = !named && code.includes('.pipe(') && !code.includes('job({')
  write(file, insideRun ? INSIDE_RUN + code : code)
  return { ...sample, file, whole: named !== undefined }
}

function faultsOf(program, { file, whole, page, line }) {
  const source = program.getSourceFile(file)
  const checker = program.getTypeChecker()
  const faults = [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
    ({ start, messageText }) => [start, ts.flattenDiagnosticMessageText(messageText, '\n')],
  )
  const visit = (node) => {
    ts.forEachChild(node, visit)
    if (!ts.isIdentifier(node)) return
    if (checker.getTypeAtLocation(node) === checker.getAnyType())
      faults.push([node.getStart(), `${node.text} is any`])
    const symbol = ts.isShorthandPropertyAssignment(node.parent)
      ? checker.getShorthandAssignmentValueSymbol(node.parent)
      : checker.getSymbolAtLocation(node)
    if (whole && symbol?.declarations?.[0]?.getSourceFile() === program.getSourceFile(PRELUDE))
      faults.push([node.getStart(), `${node.text} is not imported`])
  }
  visit(source)
  return faults.map(
    ([at, text]) => `${page}:${line + 1 + source.getLineAndCharacterOfPosition(at).line}: ${text}`,
  )
}

test('every TypeScript sample in the docs compiles', () => {
  // Inside the package, so that it can be imported by its name.
  mkdirSync(join(ROOT, '.cache'), { recursive: true })
  const folder = mkdtempSync(join(ROOT, '.cache/docs-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  makeProjects(folder)
  const blocks = PAGES.flatMap(blocksOf).filter(({ language }) => ['ts', 'typescript'].includes(language))
  const samples = blocks.map((sample, index) => place(folder, sample, index))
  const mistakes = Object.keys(MISTAKES).map((code, index) =>
    place(folder, { page: 'mistake', line: 0, code }, `mistake-${index}`),
  )
  const prelude = { file: PRELUDE, page: 'test/docs/prelude.ts', line: 0 }
  const program = ts.createProgram(
    [prelude, ...samples, ...mistakes].map(({ file }) => file),
    OPTIONS,
  )

  expect(samples.map(({ page }) => page)).toEqual(expect.arrayContaining(['README.md', TUTORIAL]))
  expect([prelude, ...samples].flatMap((sample) => faultsOf(program, sample))).toEqual([])
  for (const mistake of mistakes)
    expect(faultsOf(program, mistake).join('\n')).toMatch(MISTAKES[mistake.code])
})
