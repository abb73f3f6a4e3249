import { expect, onTestFinished, test, vi } from 'vitest'
import { watchHalts } from '../../src/runner/halts.js'

test("a dead command's hold ends in 10 s, even if its clock was hours ahead", () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const halts = new Map([['hold', { until: Date.now() + 3 * 3_600_000 }]])
  const control = { watch: (_, changed) => new Promise(() => changed(halts)) }
  const seen = []
  void watchHalts(control, (halt) => seen.push(halt), new AbortController().signal)
  vi.advanceTimersByTime(10_000)
  expect(seen).toEqual(['held', undefined])
})
