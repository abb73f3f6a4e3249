// It needs no Kafka, but takes too long for the quick suite.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { copyProject, event, plain, recordsIn, SETS, unpackFiles } from '../stored/sets.js'
import { jsonLines, makeProject, ROOT } from '../support/project.js'

const releasesWith = (name) => readdirSync(SETS).filter((release) => existsSync(join(SETS, release, name)))

async function opened(release, name) {
  const project = makeProject({ env: { WEIR_REDIS: '' } })
  const [set, data] = [join(SETS, release, name), join(project.dir, '.weir')]
  for (const folder of ['jobs', 'schemas']) rmSync(join(project.dir, folder), { recursive: true })
  copyProject(name, project.dir)
  unpackFiles(set, data)
  expect(jsonLines(await recordsIn(data, join(ROOT, 'build')))).toBe(
    readFileSync(join(set, 'records.jsonl'), 'utf8'),
  )
  return {
    ...project,
    run: async () =>
      expect((await project.ok(['run', '--until-idle'])).stderr).not.toMatch(/rebuil|cannot use/),
    seen: async (table) =>
      Object.fromEntries(Object.entries(await project.rows(table)).map(([key, { seen }]) => [key, seen])),
    texts: async (topic) =>
      (await project.ok(['read', topic, '--json'])).lines.map(({ value }) => value.text),
  }
}

const ADDED = '["1","0","b"]'

test.for(
  releasesWith('operators').flatMap((release) => [
    [release, true],
    [release, false],
  ]),
)('operators carry on from what %s stored (with local state: %s)', async ([release, local]) => {
  const project = await opened(release, 'operators')
  if (!local) rmSync(join(project.dir, '.weir/state'), { recursive: true })
  await project.ok(['resume', 'all'])
  await project.ok(['dlq', 'redrive', 'all'])
  await project.publish('menus', [event('mario', 'soup')])
  await project.publish('labels', [{ key: 'label-gone', value: { seen: 'back' } }])
  await project.publish('events', [
    ...[event('order', 'repeat', 2), event('order', 'three', 3)],
    ...[event('stale', 'four', 4), event('stale', 'six', 6)],
    ...[event('once', 'a'), event('once', 'b'), event('by-2', 'coupon')],
    ...[event('menu-superseded', 'luigi', 1), event('menu-latest', 'luigi', 2), event('label-kept', 'x')],
    event('window', 'c'),
  ])
  await project.run()
  expect(await project.seen('traces')).toEqual({
    stale: 'five six',
    once: 'a b',
    'by-1': 'coupon',
    'menu-waiting': `soup${ADDED}`,
    'menu-superseded': `pizza${ADDED}`,
    'menu-latest': `pasta${ADDED}`,
    'label-kept': 'kept',
    'label-gone': 'back',
    timer: 'ring:tea',
    enrich: 'a b',
    effect: 'a b',
    retry: 'a:done b:done',
    'letter-open': 'a:changed',
    'letter-redriven': 'a:changed',
  })
  expect(await project.seen('copies')).toEqual({ order: 'one two three four' })
  expect(await project.seen('windows')).toEqual({
    'window@2019-12-31T23:59:00.000Z': 'b',
    'window@2020-01-01T00:00:00.000Z': 'a c',
  })
  if (!local) return

  await project.ok(['rewind', 'all', '--to', 'stored', '--yes', '--resend'])
  expect(await project.seen('ordered')).toEqual({ order: 'one two' })
  expect(await project.seen('traces')).toEqual({ stale: 'five', once: 'a', 'by-1': 'coupon' })
  await project.run()
  expect(await project.seen('ordered')).toEqual({ order: 'one two three four' })
})

test.for(releasesWith('connectors'))('connectors carry on from what %s stored', async (release) => {
  const project = await opened(release, 'connectors')
  await project.ok(['dlq', 'redrive', 'bridge'])
  await project.publish('starts', [plain('next', 'pie')])
  await project.run()
  expect((await project.texts('commands')).sort()).toEqual([
    'charge',
    'charge',
    'cook',
    'refund cake, charged',
  ])
  expect(await project.rows('sagas')).toMatchObject({ order: { status: 'compensating' } })
  expect((await project.texts('bridged')).sort()).toEqual(['first afar', 'second afar', 'third afar'])
  expect(await project.texts('loaded')).toEqual(['stored', 'stored'])
  expect(readFileSync(join(project.dir, 'invalidated'), 'utf8')).toBe(
    'dish:cake -1 false\ndish:pie -1 false\n',
  )
})
