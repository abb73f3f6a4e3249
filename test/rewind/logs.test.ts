import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { stands } from '../../src/history/timeline.js'
import { TEXT } from '../../src/operators/formats.js'
import { ByteReader } from '../../src/records/byte-reader.js'
import { State } from '../../src/state/state.js'
import { OwnStore } from '../../src/state/store.js'
import { openUndoRecord } from '../../src/state/undo-log.js'

test('what stands is what a list of deeds holds, if each rewind takes up an earlier copy of the list', async () => {
  const steps = fc.array(
    fc.oneof(fc.constantFrom('do', 'start'), fc.record({ to: fc.nat(), offset: fc.option(fc.nat(9)) })),
    { maxLength: 30 },
  )
  const holds = (plan) => {
    const [timeline, all, cuts] = [[], [], []]
    let standing = []
    plan.forEach((step, mark) => {
      const epoch = timeline.length
      cuts.push([{ epoch, mark }, standing])
      if (step === 'do') {
        all.push({ epoch, mark, source: { topic: 't', partition: 0, offset: mark % 10 } })
        standing = [...standing, all.at(-1)]
      } else if (step !== 'start' && step.offset !== null) {
        timeline.push({ epoch, mark: Infinity, rereadFrom: { 't:0': step.offset } })
        standing = standing.filter(({ source }) => source.offset < step.offset)
      } else {
        const [cut, then] = step === 'start' ? [null, []] : cuts[step.to % cuts.length]
        timeline.push(cut)
        standing = then
      }
      expect(all.filter((deed) => stands(timeline, deed))).toEqual(standing)
    })
  }
  await fc.assert(fc.property(steps, holds), { seed: 1, numRuns: 300 })
})

test('the undo log holds what each changed key had at the mark, once, however large the values', async () => {
  const text = fc.oneof(fc.string(), fc.constant('x'.repeat(150_000)))
  const changes = fc.array(fc.tuple(fc.constantFrom('', 'a', 'b', 'c', 'ключ'), fc.option(text)))
  const holds = (before, after) => {
    const state = new State().keepUndo()
    const store = new OwnStore(state, 'own', TEXT, Infinity, { now: 7 })
    const apply = ([key, value]) => (value === null ? store.delete(key) : store.put(key, value))
    before.forEach(apply)
    state.takeUndo({ epoch: 0, mark: 0 })
    state.forgetMark()
    after.forEach(apply)

    const entries = []
    for (const bytes of state.takeUndo({ epoch: 2, mark: 1_800_000_000_000 })) {
      const record = openUndoRecord({ bytes, valueStart: 0, valueEnd: bytes.length })
      expect(record).toMatchObject({ stamp: { epoch: 2, mark: 1_800_000_000_000 }, names: ['own'] })
      record.each((_, keyStart, keyEnd, start, end) => {
        const reader = start >= 0 && new ByteReader().open(bytes, start, end)
        entries.push([
          bytes.toString('utf8', keyStart, keyEnd),
          reader ? (reader.varint(), TEXT.read(reader)) : null,
        ])
      })
    }
    const atMark = new Map(before)
    const changed = new Set(
      after.filter(([key, value]) => (value ?? atMark.get(key) ?? null) !== null).map(([key]) => key),
    )
    expect(entries.sort()).toEqual([...changed].map((key) => [key, atMark.get(key) ?? null]).sort())
  }
  await fc.assert(fc.property(changes, changes, holds), { seed: 1, numRuns: 60 })
})
