import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { makeProject } from '../support/project.js'

it("writes types without loading the project, and leaves a user's own index.ts alone", async () => {
  const { dir, ok, weir, write } = makeProject({ files: { 'schemas/broken.ts': 'throw new Error()' } })
  const index = join(dir, 'schemas/index.ts')
  rmSync(index)
  expect((await ok(['schemas', 'types', '--json'])).lines).toEqual([
    { file: 'schemas/index.ts', status: 'written' },
  ])
  expect(readFileSync(index, 'utf8')).toContain('export const OrderPlaced')
  expect((await ok(['schemas', 'types'])).stdout).toBe('schemas/index.ts: unchanged\n')
  write('schemas/index.ts', 'mine')
  expect(await weir(['schemas', 'types'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('left alone'),
  })
  expect(readFileSync(index, 'utf8')).toBe('mine')
})

it('registers every schema, and afterwards only one that has changed', async () => {
  const { dir, ok, write } = makeProject()
  const { lines } = await ok(['schemas', 'register', '--json'])
  for (const name of ['orders', 'payments', 'deliveries', 'order-status']) {
    expect(lines).toContainEqual({ subject: `${name}-value`, id: expect.any(Number), status: 'new' })
  }
  const schema = JSON.parse(readFileSync(join(dir, 'schemas/OrderPlaced.avsc'), 'utf8'))
  schema.fields.push({ name: 'note', type: 'string', default: '' })
  write('schemas/OrderPlaced.avsc', JSON.stringify(schema))
  expect((await ok(['schemas', 'register'])).stdout.trim().split('\n')).toEqual(
    lines.map(({ subject, id }) =>
      subject === 'orders-value'
        ? expect.stringMatching(/^orders-value: new/)
        : `${subject}: unchanged (id ${id})`,
    ),
  )
})
