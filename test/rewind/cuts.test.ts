import * as fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { foldInto, job, join, rekey } from 'weir-streams'
import { planRewind, rewind } from '../../src/admin/rewind.js'
import { takeSnapshot } from '../../src/admin/snapshots.js'
import { event, left, right, traces } from '../support/events.js'
import { world } from './world.js'

const RATES = ['x', 'y', 'z']
const step = (kind, weight, ...args) => ({ weight, arbitrary: fc.tuple(fc.constant(kind), ...args) })
const steps = fc.array(
  fc.oneof(
    step('send', 8, fc.constantFrom(...'abcde'), fc.constantFrom(...RATES)),
    step('rate', 3),
    step('work', 20, fc.nat(2), fc.integer({ min: 1, max: 4 }), fc.nat(4)),
    step('wait', 5, fc.nat(60)),
    step('crash', 1),
    step('replay', 1),
    step('snapshot', 2),
    step('toTime', 2, fc.nat(100)),
    step('toSnapshot', 2, fc.nat()),
    step('toStart', 1),
  ),
  { minLength: 30, maxLength: 80, size: 'max' },
)

test('whatever is in flight, a rewind keeps just what was folded before its cut, and the rest is folded once', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => void vi.useRealTimers())
  // Each rewind comes with a new release. A row lists its events, each with its release and its time.
  let release = 0
  const traced = job({
    name: 'traced',
    from: { left, right },
    history: { every: '100ms' },
    run: ({ left, right }) =>
      left.pipe(
        join(right, { on: ({ value }) => value.text, deadline: '1h' }),
        rekey(({ value }) => value.version % 4),
        foldInto(traces, (row, { id, joined }) => ({
          seen: `${row?.seen ?? ''}${id}+${joined.text},${release},${Date.now()} `,
        })),
      ),
  })
  let partlyUndone = 0

  const holds = async (plan) => {
    const began = 1_800_000_000_000
    let now = began
    // Tasks work at odd times, and targets are even, so that nothing happens at a target.
    const tick = (working, ms = 0) => vi.setSystemTime((now += 2 + 2 * ms) + Number(working))
    tick(false)
    const w = await world(traced, { inputPartitions: { left: 2, right: 4 } })
    const folded = () =>
      Object.entries(w.t.rows(traces))
        .flatMap(([key, { seen }]) =>
          seen
            .split(' ')
            .slice(0, -1)
            .map((entry) => `${key}:${entry}`),
        )
        .sort()
    const [sent, rates, snapshots] = [[], [], []]
    let kept = []

    const stopped = async (command) => {
      w.kill()
      tick(false)
      await command()
      tick(true)
      await w.start()
    }
    const rewindTo = (target, expected) =>
      stopped(async () => {
        const request = { to: 'target', target, skipMissing: false }
        const before = folded()
        const { time } = await planRewind(w.history, request)
        snapshots.push([await rewind({}, w.history, request, undefined, () => {}), before])
        expect(time ?? 0).toBeLessThanOrEqual(target.time ?? Infinity)
        kept = expected ?? before.filter((entry) => Number(entry.split(',')[2]) < time)
        expect(folded()).toEqual(kept)
        if (kept.length > 0 && kept.length < before.length) partlyUndone++
        release++
      })
    const actions = {
      send(key, rate) {
        sent.push(event(key, sent.length, rate))
        w.t.enqueue(left, sent.at(-1))
      },
      rate() {
        if (rates.length === RATES.length) return
        rates.push(RATES[rates.length])
        w.t.enqueue(right, event(rates.at(-1), 1, rates.at(-1).toUpperCase()))
      },
      work: (task, units, commit) => (tick(true), w.work(task, units, commit > 0)),
      wait: (ms) => tick(false, ms),
      crash: () => stopped(() => {}),
      snapshot: () =>
        stopped(async () => {
          snapshots.push([`s${now}`, folded()])
          await takeSnapshot(w.history, `s${now}`)
        }),
      toTime: (share) => rewindTo({ time: now - 2 * Math.floor(((now - began) * share ** 2) / 20_000) }),
      toSnapshot(which) {
        const [snapshot, rows] = snapshots[which % snapshots.length] ?? []
        return snapshot && rewindTo({ snapshot }, rows)
      },
      toStart: () => rewindTo('start', []),
      async replay() {
        while (rates.length < RATES.length) actions.rate()
        tick(true)
        await w.settle()
        const name = (entry) => entry.split(',')[0]
        const model = sent
          .map(({ event_id, version, text }) => `${version % 4}:${event_id}+${text.toUpperCase()}`)
          .map((entry) => kept.find((old) => name(old) === entry) ?? `${entry},${release}`)
        const found = folded().map((entry) => (kept.includes(entry) ? entry : entry.replace(/,\d+$/, '')))
        expect(found.sort()).toEqual(model.sort())
      },
    }

    tick(true)
    await w.start()
    for (const [kind, ...args] of [...plan, ['replay']]) await actions[kind](...args)
    w.kill()
  }

  await fc.assert(fc.property(steps, holds), { seed: 1, numRuns: 50 })
  expect(partlyUndone).toBeGreaterThan(5)
})
