import { readdirSync, readFileSync } from 'node:fs'
import { Linter } from 'eslint'
import ts from 'typescript-eslint'
import { expect, test } from 'vitest'
import config, { LAYERS } from '../eslint.config.js'

const directions = config.filter(({ rules }) => rules?.['no-restricted-syntax'])
const problemsIn = (file, code) =>
  new Linter().verify(code, [{ languageOptions: { parser: ts.parser } }, ...directions], file)

test.each([
  ['src/history/a.ts', "import { a } from '../runtime/task.js'"],
  ['src/history/a.ts', "import type { A } from '../codecs/codec.js'"],
  ['src/runner/a.ts', "await import('../monitor/monitor.js')"],
  ['src/base/a.ts', "export * from '../index.js'"],
  ['src/engines/kafka/network/a.ts', "export { a } from '../../../project/settings.js'"],
  ['src/connectors/saga/a.ts', "import { perKey } from '../../operators/per-key.js'"],
])('%s may not %s', (file, code) => {
  expect(problemsIn(file, code)).toMatchObject([{ ruleId: 'no-restricted-syntax' }])
})

test.each([
  ['src/runtime/a.ts', "import { a } from '../history/records.js'"],
  ['src/connectors/saga/a.ts', "import { perKey } from '../../index.js'"],
])('%s may %s', (file, code) => {
  expect(problemsIn(file, code)).toEqual([])
})

test('the table has every folder, and the map in the docs has the same rows', () => {
  const folders = readdirSync('src').filter((name) => !name.includes('.'))
  expect(LAYERS.flat().sort()).toEqual(folders.sort())
  const rows = readFileSync('docs/architecture.md', 'utf8').match(/^\| `[^|]+/gm)
  expect(rows.map((row) => row.match(/\w+/g))).toEqual(LAYERS)
})
