import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { assignStandbys, assignTasks } from '../../src/runner/assignor.js'

const range = (count) => [...Array(count).keys()]

test('gives each task to one member, evenly, and moves no more than evenness needs', async () => {
  const group = fc
    .integer({ min: 1, max: 7 })
    .chain((members) =>
      fc.tuple(fc.constant(members), fc.array(fc.nat(members), { maxLength: 24, size: 'max' })),
    )
  await fc.assert(
    fc.property(group, ([members, owners]) => {
      const tasks = range(owners.length)
      const claimants = range(members).map((id) => ({
        id: `m${id}`,
        owned: tasks.filter((task) => owners[task] === id),
        followed: [],
        saved: [],
      }))
      const shares = assignTasks(tasks, claimants)
      expect([...shares.values()].flat().sort((a, b) => a - b)).toEqual(tasks)
      const sizes = [...shares.values()].map((share) => share.length)
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1)

      const kept = claimants.flatMap(({ id, owned }) => owned.filter((task) => shares.get(id).includes(task)))
      const had = claimants.map(({ owned }) => owned.length).sort((a, b) => b - a)
      const most = sizes.sort((a, b) => b - a).reduce((sum, size, at) => sum + Math.min(size, had[at]), 0)
      expect(kept.length).toBe(most)
    }),
    { seed: 1, numRuns: 500 },
  )
})

test('sends a task that must move to the member that has its state', () => {
  const shares = assignTasks(range(4), [
    { id: 'a', owned: [0], followed: [], saved: [0, 3] },
    { id: 'b', owned: [1], followed: [], saved: [1, 2] },
  ])
  expect(Object.fromEntries(shares)).toEqual({ a: [0, 3], b: [1, 2] })
})

test('whichever member dies, its tasks go to their standbys and no other moves; and standbys stay put', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 2, max: 6 }), fc.nat(24), fc.nat(), (members, count, victim) => {
      const tasks = range(count)
      const fresh = range(members).map((id) => ({ id: `m${id}`, owned: [], followed: [], saved: [] }))
      const shares = assignTasks(tasks, fresh)
      const standbys = assignStandbys(shares, fresh)
      expect([...standbys.values()].flat().sort((a, b) => a - b)).toEqual(tasks)
      const claimants = fresh.map(({ id }) => ({
        id,
        owned: shares.get(id),
        followed: standbys.get(id),
        saved: tasks,
      }))
      expect(assignStandbys(shares, claimants)).toEqual(standbys)

      const survivors = claimants.toSpliced(victim % members, 1)
      const after = assignTasks(tasks, survivors)
      for (const { id, owned, followed } of survivors) {
        expect(owned.filter((task) => followed.includes(task))).toEqual([])
        expect(after.get(id)).toEqual(expect.arrayContaining(owned))
        expect([...owned, ...followed]).toEqual(expect.arrayContaining(after.get(id)))
      }
    }),
    { seed: 1, numRuns: 500 },
  )
})
