import { rmSync } from 'node:fs'
import { join, relative } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Sources } from '../../src/cli/watch/sources.js'
import { makeProject } from '../support/project.js'

test('changes are seen in jobs, schemas, the config and what they import, and nowhere else', () => {
  const { dir, write } = makeProject({
    files: {
      'jobs/a.ts': "import { b } from '../lib/b.js'\nimport '../lib/later.js'",
      'lib/b.ts': "export const b = require('./deep')",
      'lib/deep.js': '',
    },
  })
  const start = process.cwd()
  process.chdir(dir)
  onTestFinished(() => process.chdir(start))
  const sources = new Sources()
  sources.changes(false)
  const seenAfter = (file) => (
    write(file, '// edited'),
    sources.changes(true).map((path) => relative('.', path))
  )

  for (const file of ['lib/deep.js', 'lib/later.ts', 'schemas/Bill.avsc', 'weir.config.ts', 'jobs/new/c.ts'])
    expect(seenAfter(file)).toEqual([file])
  for (const file of ['lib/unused.ts', 'out.json', 'jobs/a.test.ts', 'jobs/.a.ts.swp', '.weir/x.js'])
    expect(seenAfter(file)).toEqual([])
  rmSync(join(dir, 'lib/deep.js'))
  expect(sources.changes(false)).toHaveLength(1)
  expect(seenAfter('lib/deep.js')).toEqual(['lib/deep.js'])
})

test('it commits, outlives a broken save, and goes on with the new code', { timeout: 120_000 }, async () => {
  const project = makeProject({
    files: {
      'lib/word.ts': "export const word = 'old'",
      'jobs/say.ts': `
        import { tap } from 'rxjs'
        import { job } from 'weir-streams'
        import { word } from '../lib/word.js'
        import { menus } from '../schemas/topics.js'
        export default job({ name: 'say', from: { menus }, run: ({ menus }) =>
          menus.pipe(tap(({ key }) => console.error('said', word, key))) })`,
    },
  })
  const publish = (key) => project.publish('menus', [{ event_id: key, key, version: 1, prices_cents: {} }])
  const watcher = project.start(['run', 'say', '--watch', '--threads', '1', '--json'])
  const until = (text) => vi.waitFor(() => expect(watcher.output.stderr).toContain(text), 60_000)

  await publish('a')
  await until('said old a')
  project.write('lib/word.ts', 'export const word = ')
  await until('the runner has failed')
  project.write('lib/word.ts', "export const word = 'new'")
  await publish('b')
  await until('said new b')
  const { code, stderr, lines } = await watcher.stop()
  expect(stderr.match(/said \w+ \w/g)).toEqual(['said old a', 'said new b'])
  expect(code).toBe(0)
  expect(lines).toMatchObject([
    { job: 'say', read: 1, failed: false },
    { job: 'jobs/say.ts', read: 0, failed: true },
    { job: 'say', read: 1, failed: false },
  ])
})
