import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { TablePages } from '../../src/admin/table-pages.js'
import { layOut } from '../../src/console/page/layout.js'
import { indented } from '../../src/console/page/format.js'
import { createClient } from '../../src/client/index.js'
import { openServices } from '../../src/project/services.js'
import { counts } from '../support/events.js'

test.each([
  ['fits in memory', Infinity],
  ['does not fit', 3000],
])('pages give the rows in the order of their keys, as they change, if the table %s', async (_, memory) => {
  const dataDir = mkdtempSync(join(tmpdir(), 'weir-test-'))
  for (const [name, value] of Object.entries({ WEIR_DATA: dataDir, WEIR_BROKERS: '', WEIR_REGISTRY: '' }))
    vi.stubEnv(name, value)
  const [client, services] = [await createClient(), await openServices({ dataDir })]
  onTestFinished(async () => {
    await Promise.all([client.close(), services.close()])
    vi.unstubAllEnvs()
    rmSync(dataDir, { recursive: true })
  })
  const parity = ({ count }) => (count % 2 ? 'odd' : 'even')
  const pages = new TablePages(services.codecs, counts, memory, parity)
  const model = new Map()
  const change = fc.tuple(fc.stringMatching(/^[ab1é]{1,4}$/), fc.option(fc.nat(9), { freq: 4 }))

  for (const changes of await fc.sample(fc.array(change, { minLength: 80, maxLength: 80 }), {
    seed: 1,
    numRuns: 2,
  })) {
    await Promise.all(
      changes.map(([key, count]) => client.publish(counts, count === null ? null : { count }, { key })),
    )
    for (const [key, count] of changes) model.set(key, count)
    for (const [prefix, group] of [[''], ['b'], ['', 'odd'], ['none']]) {
      const found = []
      let page = { next: '' }
      while (page.next !== null) {
        page = await pages.page(services.engine, { prefix, group, after: page.next, limit: 7 })
        found.push(...page.rows.map(({ key, value }) => [key, value.count]))
      }
      const rows = [...model].filter(([key, count]) => count !== null && key.startsWith(prefix))
      const wanted = rows.filter(([, count]) => !group || parity({ count }) === group)
      expect(found).toEqual(wanted.sort(([a], [b]) => (a < b ? -1 : 1)))
      if (memory === Infinity) expect(page.counts.all).toBe(rows.length)
      else if (prefix === '') expect(page.counts).toBeNull()
    }
  }
})

test('no two nodes of a graph overlap, and without a cycle every edge runs to the right', async () => {
  const edges = fc.array(fc.tuple(fc.nat(12), fc.nat(12)), { maxLength: 25 })
  const property = fc.property(edges, fc.boolean(), (all, acyclic) => {
    const chosen = all.filter(([from, to]) => !acyclic || from < to).map((edge) => edge.map(String))
    const spots = layOut(chosen)
    expect(spots.size).toBe(new Set(chosen.flat()).size)
    const others = (spot) =>
      [...spots.values()].filter((other) => other !== spot && other.column === spot.column)
    expect(
      [...spots.values()].every((spot) => others(spot).every(({ row }) => Math.abs(row - spot.row) >= 1)),
    ).toBe(true)
    if (acyclic)
      expect(chosen.every(([from, to]) => spots.get(from).column < spots.get(to).column)).toBe(true)
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('JSON is indented with every digit kept', async () => {
  expect(indented('{"id":9007199254740993}')).toBe('{\n  "id": 9007199254740993\n}')
  const property = fc.property(
    fc.jsonValue(),
    (value) => indented(JSON.stringify(value)) === JSON.stringify(value, null, 2),
  )
  await fc.assert(property, { seed: 1 })
})
