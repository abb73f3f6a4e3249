import { expect, it } from 'vitest'
import { projectWithMenus } from './data.js'

it("prints a key's latest row, and fails for a deleted key or a topic", async () => {
  const { publish, weir } = projectWithMenus()
  await publish('menus', [
    { id: 'é', dish: 'old' },
    { id: 'b', dish: 'gone' },
    { id: 'é', dish: 'new' },
    { key: 'b', value: null },
  ])
  const [found, deleted, topic] = await Promise.all([
    weir(['get', 'menus', 'é', '--json']),
    weir(['get', 'menus', 'b']),
    weir(['get', 'orders', 'a']),
  ])
  expect(found).toMatchObject({ code: 0, lines: [{ key: 'é', value: { id: 'é', dish: 'new' } }] })
  expect(deleted).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('no row with the key "b"'),
  })
  expect(topic).toMatchObject({ code: 1, stderr: expect.stringContaining('orders is a topic') })
})
