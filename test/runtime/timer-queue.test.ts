import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { TimerQueue } from '../../src/runtime/timer-queue.js'

test('fires the latest setting of each timer in order of time, and undoes changes', async () => {
  const changes = fc.array(fc.tuple(fc.nat(20), fc.option(fc.nat(50))), { maxLength: 80, size: 'max' })
  await fc.assert(
    fc.property(changes, changes, (kept, undone) => {
      const undos = []
      const queue = new TimerQueue((undo) => undos.push(undo))
      const timers = queue.group((id) => ({ key: id }))
      const change = ([id, due]) => (due === null ? timers.clear(`${id}`) : timers.set(`${id}`, due))
      kept.forEach(change)
      undos.length = 0
      undone.forEach(change)
      for (const undo of undos.reverse()) undo()

      const model = new Map()
      for (const [id, due] of kept) {
        model.delete(id)
        if (due !== null) model.set(id, due)
      }
      const due = [...model].filter(([, time]) => time <= 40).sort((a, b) => a[1] - b[1])
      const fired = []
      for (let unit; (unit = queue.take(40));) fired.push(Number(unit.key))
      expect(fired).toEqual(due.map(([id]) => id))
    }),
    { seed: 1, numRuns: 300 },
  )
})
