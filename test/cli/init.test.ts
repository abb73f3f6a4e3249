import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { originOf } from '../../src/cli/init/origin.js'
import { makeProject, ROOT } from '../support/project.js'

const read = ({ dir }, path) => readFileSync(join(dir, path), 'utf8')

test('a new project depends on this copy, and has its types', async () => {
  const project = makeProject()
  const { lines } = await project.ok(['init', 'my jobs', '--no-install', '--json'])
  expect(lines).toContainEqual({ file: 'jobs/balances.ts', status: 'created' })
  const { dependencies, type } = JSON.parse(read(project, 'my jobs/package.json'))
  expect(type).toBe('module')
  expect(resolve(realpathSync(project.dir), 'my jobs', dependencies['weir-streams'].slice(5))).toBe(
    resolve(ROOT),
  )
  expect(read(project, 'my jobs/schemas/index.ts')).toContain('export const Transfer')
})

test('nothing that a project has is changed, and no half of the example is added', async () => {
  const manifest = {
    type: 'commonjs',
    scripts: { start: 'mine' },
    devDependencies: { 'weir-streams': 'file:x' },
  }
  const saved = `\ufeff${JSON.stringify(manifest, null, '\t').replaceAll('\n', '\r\n')}`
  const project = makeProject({ files: { 'package.json': saved, 'tsconfig.json': 'mine' } })
  const topics = read(project, 'schemas/topics.ts')
  await project.ok(['init', '--no-install'])
  const after = read(project, 'package.json')
  expect(JSON.parse(after)).toMatchObject(manifest)
  expect(Object.keys(JSON.parse(after).dependencies)).toEqual(['rxjs'])
  expect(after).toContain('\r\n\t"scripts"')
  expect([read(project, 'tsconfig.json'), read(project, 'schemas/topics.ts')]).toEqual(['mine', topics])
  expect(existsSync(join(project.dir, 'jobs/balances.ts'))).toBe(false)
})

test('a broken package.json stops it before anything is written', async () => {
  const project = makeProject({ files: { 'new/package.json': '{ "name": ' } })
  const { code, stderr } = await project.weir(['init', 'new', '--no-install'])
  expect([code, stderr]).toEqual([1, expect.stringContaining('package.json is not valid')])
  expect(existsSync(join(project.dir, 'new/jobs'))).toBe(false)
})

test('an empty name is not taken for the current folder', async () => {
  const { code, stdout } = await makeProject().weir(['init', '', '--no-install'])
  expect([code, stdout]).toEqual([1, ''])
})

test.each([
  ['file:weir.tgz', 'file:../a/weir.tgz'],
  ['file:gone.tgz', 'file:../a/node_modules/weir-streams'],
  ['git+ssh://git@example.com/weir.git#1a', 'git+ssh://git@example.com/weir.git#1a'],
  ['git+https://me:token@example.com/weir.git#1a', 'git+https://example.com/weir.git#1a'],
])('a copy that came from %s gives %s', (resolved, expected) => {
  const lock = JSON.stringify({ packages: { 'node_modules/weir-streams': { resolved } } })
  const { dir } = makeProject({ files: { 'a/node_modules/.package-lock.json': lock, 'a/weir.tgz': '' } })
  expect(originOf(join(dir, 'a/node_modules/weir-streams'), join(dir, 'b'))).toBe(expected)
})

test("the project's own copy of Weir runs its commands", async () => {
  const project = makeProject()
  const copy = 'inner/node_modules/weir-streams'
  project.write(`${copy}/package.json`, '{}')
  project.write(`${copy}/dist/cli/main.js`, "console.log('the inner copy')")
  const printed = execFileSync(process.execPath, [join(ROOT, 'bin/weir.js')], {
    cwd: join(project.dir, 'inner'),
  })
  expect(String(printed)).toBe('the inner copy\n')
})
