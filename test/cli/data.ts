import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { openEmbeddedEngine } from '../../src/engines/embedded/index.js'
import { makeProject } from '../support/project.js'

export const order = (key, changes = {}) => ({
  event_id: `${key}-1`,
  type: 'placed',
  key,
  version: 1,
  occurred_at: 1_800_000_000_000,
  data: { user_id: 'u1', restaurant_id: 'r1', menu_version: 1, item: 'crème brûlée' },
  ...changes,
})

/** The example project with `menus`, a table that no job writes, and the engine that its commands use. */
export function projectWithMenus() {
  const project = makeProject({
    files: {
      'schemas/Menu.avsc': JSON.stringify({
        type: 'record',
        name: 'Menu',
        fields: [
          { name: 'id', type: 'string' },
          { name: 'dish', type: 'string' },
        ],
      }),
      'schemas/menus.ts': `
        import { table } from 'weir-streams'
        import { Menu } from './index.js'
        export const menus = table('menus', Menu, { key: 'id' })`,
    },
  })
  const engine = openEmbeddedEngine(join(project.dir, '.weir/embedded'))
  onTestFinished(() => engine.close())
  return { ...project, engine }
}
