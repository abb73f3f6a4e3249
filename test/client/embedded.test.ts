import { expect, onTestFinished, test, vi } from 'vitest'
import { Outage } from '../../src/base/errors.js'
import { EmbeddedEngine } from '../../src/engines/embedded/engine.js'
import { EmbeddedProducer } from '../../src/engines/embedded/producer.js'
import { clientScenarios, setUp } from './scenarios.js'

clientScenarios(false)

function spy(Class, method) {
  const found = vi.spyOn(Class.prototype, method)
  onTestFinished(() => found.mockRestore())
  return found
}

test.each([undefined, 'own'])('a commit in doubt is written once, with the id %s', async (event_id) => {
  const { weir, notes, texts } = await setUp(false)
  const real = EmbeddedProducer.prototype.commit
  const commit = spy(EmbeddedProducer, 'commit')
  for (const landed of [true, false, true, false]) {
    commit.mockImplementationOnce(async function (transaction) {
      if (landed) await real.call(this, transaction)
      throw new Outage('lost')
    })
    await weir.publish(notes, { event_id, key: 'k', text: 'same' }, { timestamp: 1 })
  }
  expect(await texts()).toHaveLength(4)
})

test('later gets read only the tail, and concurrent ones share the reading', async () => {
  const { weir, rows } = await setUp(false)
  await weir.publish(rows, Array(100).fill({ key: 'k', text: 'old' }))
  await weir.get(rows, 'k')
  await weir.publish(rows, { key: 'k', text: 'new' })
  const [follow, describe] = [spy(EmbeddedEngine, 'follow'), spy(EmbeddedEngine, 'describeTopics')]
  const found = await Promise.all(Array.from({ length: 50 }, () => weir.get(rows, 'k')))
  expect(found).toEqual(Array(50).fill({ key: 'k', text: 'new' }))
  expect(describe).toHaveBeenCalledOnce()
  await weir.get(rows, 'k')
  expect(follow.mock.calls.map(([from]) => from.offset)).toEqual([100])
})
