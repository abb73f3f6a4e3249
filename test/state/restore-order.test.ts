import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { RestoreOrder } from '../../src/tenure/restore-order.js'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

function threeInLine() {
  const order = new RestoreOrder()
  const restores = [{}, {}, {}]
  const going = []
  restores.forEach((restore, at) => void Promise.resolve(order.turnOf(restore)).then(() => going.push(at)))
  return { order, restores, going }
}

test('restores go one after another while the first is kept busy', async () => {
  const { order, restores, going } = threeInLine()
  for (let slices = 0; slices < 10; slices++) {
    await vi.advanceTimersByTimeAsync(10)
    expect(order.turnOf(restores[0])).toBeUndefined()
  }
  expect(going).toEqual([0])
  order.leave(restores[0])
  await vi.advanceTimersByTimeAsync(0)
  expect(going).toEqual([0, 1])
})

test('one that waits for the network holds up no other, until it has data again', async () => {
  const { order, restores, going } = threeInLine()
  await vi.advanceTimersByTimeAsync(30)
  expect(going).toEqual([0, 1, 2])
  expect(order.turnOf(restores[2])).toBeUndefined()
  void order.turnOf(restores[0])
  expect(order.turnOf(restores[2])).toBeInstanceOf(Promise)
})
