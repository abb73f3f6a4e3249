import js from '@eslint/js'
import { defineConfig, globalIgnores } from 'eslint/config'
import globals from 'globals'
import ts from 'typescript-eslint'

/** The folders of src/. One may import only from the rows below its own. docs/architecture.md has the same map. */
export const LAYERS = [
  ['cli', 'testing'],
  ['console', 'monitor'],
  ['connectors', 'admin', 'runner'],
  ['client', 'tenure'],
  ['project', 'rewind'],
  ['runtime', 'engines', 'evolution'],
  ['history', 'codecs'],
  ['state', 'avro'],
  ['operators', 'ports'],
  ['tracing'],
  ['declarations', 'records', 'values'],
  ['base'],
]

/** What a folder may not import although it is below. */
const KEPT_FROM = {
  // They use the public operators, from index.ts, and so can do nothing that a user's own could not.
  connectors: ['operators', 'runtime', 'state', 'history', 'rewind', 'tenure'],
}

function importRules(folder, row) {
  const closed = [...LAYERS.slice(0, row + 1).flat(), ...(KEPT_FROM[folder] ?? [])]
  const names = closed.filter((name) => name !== folder)
  const message = `src/${folder} may not import from there. See the map in docs/architecture.md.`
  return [0, 1, 2, 3].map((depth) => {
    const targets = [`(${names.join('|')})\\x2F`, ...(folder === 'connectors' ? [] : ['index\\.js'])]
    const path = `/^(\\.\\.\\x2F){${depth + 1}}(${targets.join('|')})/`
    // Unlike no-restricted-imports, this also sees import().
    const selector = `:matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)[source.value=${path}]`
    return {
      files: [`src/${folder}/${'*/'.repeat(depth)}*.ts`],
      rules: { 'no-restricted-syntax': ['error', { selector, message }] },
    }
  })
}

export default defineConfig(
  globalIgnores(['build', 'dist', '.weir', '.cache']),
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts', 'jobs/**/*.ts', 'bench/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ['test/**/*.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ExpressionStatement > CallExpression[callee.object.name="fc"]',
          message: 'Await it, or the test ends before its property is checked.',
        },
      ],
    },
  },
  LAYERS.flatMap((folders, row) => folders.flatMap((folder) => importRules(folder, row))),
)
