import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { openBatch } from '../../src/records/batch.js'
import { BatchWriter } from '../../src/records/batch-writer.js'
import { readText, writeText } from '../../src/records/fields.js'
import { RecordCursor } from '../../src/records/record-cursor.js'
import { changeApplier, writeChanges } from '../../src/state/changelog.js'
import { Disk } from '../../src/state/disk.js'
import { State } from '../../src/state/state.js'
import { OwnStore } from '../../src/state/store.js'

const TEXT = { version: 1, write: writeText, read: readText }
const NAMES = ['a', 'a/b']
const storesOf = (state, format = TEXT) =>
  NAMES.map((name) => new OwnStore(state, name, format, 5000, { now: 42 }))

function contents(stores) {
  return stores.map((store) => {
    const keys = []
    store.scan((key) => keys.push(key))
    expect(new Set(keys).size).toBe(keys.length)
    return new Map(keys.map((key) => [key, store.get(key)]))
  })
}

function commit(state) {
  const writer = new BatchWriter()
  writeChanges(state, [writer, writer])
  state.journal.clear()
  return writer.finish().map((batch) => openBatch(Buffer.from(batch)))
}

function replay(batches) {
  const state = new State()
  const apply = changeApplier(state, undefined)
  for (const cursor of batches.map((batch) => new RecordCursor().open(batch)))
    while (cursor.next()) apply(cursor)
  return state
}

test('memory, disk and changelog all agree with a Map, through undo, sweeps, eviction and reopening', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'weir-state-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const key = fc.constantFrom('k', 'key:1', 'key:2', 'ключ', '😀', 'x'.repeat(1500))
  const value = fc.nat(6).map((size) => 'é'.repeat(3 ** size - 1))
  const operation = fc.oneof(
    { weight: 5, arbitrary: fc.tuple(fc.constantFrom('put', 'put', 'delete', 'get'), fc.nat(1), key, value) },
    {
      weight: 2,
      arbitrary: fc.tuple(fc.constantFrom('keep', 'undo', 'commit', 'save', 'sweep', 'evict', 'reopen')),
    },
  )
  let run = 0
  await fc.assert(
    fc.property(fc.array(operation, { maxLength: 60, size: 'max' }), async (operations) => {
      const file = join(folder, `${run++}.mdb`)
      let state = new State(new Disk(file))
      let stores = storesOf(state)
      let model = NAMES.map(() => new Map())
      let kept = structuredClone(model)
      const changelog = []
      for (const [kind, at, key, value] of operations) {
        if (kind === 'get') expect(stores[at].get(key)).toBe(model[at].get(key))
        else if (kind === 'put') {
          stores[at].put(key, value)
          model[at].set(key, value)
        } else if (kind === 'delete') {
          stores[at].delete(key)
          model[at].delete(key)
        } else if (kind === 'undo') {
          state.journal.undo()
          model = structuredClone(kept)
        } else {
          state.journal.clear()
          kept = structuredClone(model)
          if (kind !== 'keep') changelog.push(...commit(state))
          if (kind === 'save') state.save(Infinity)
          if (kind === 'sweep' || kind === 'save') state.sweep(0)
          if (kind === 'evict' || kind === 'reopen') state.save(0)
          if (kind === 'reopen') {
            await state.disk.close()
            stores = storesOf((state = new State(new Disk(file))))
          }
        }
      }
      expect(contents(stores)).toEqual(model)
      expect(contents(storesOf(replay([...changelog, ...commit(state)])))).toEqual(model)
      await state.disk.close()
    }),
    { seed: 1, numRuns: 200 },
  )
})

test('holds many keys, and writes a key once however often it changed', () => {
  const state = new State()
  const [store, other] = storesOf(state)
  for (const round of ['first', 'second, and longer'])
    for (let n = 0; n < 20_000; n++) store.put(`key-${n}`, round + n)
  other.put('fleeting', 'x')
  other.delete('fleeting')
  const batches = commit(state)
  let records = 0
  for (const cursor of batches.map((batch) => new RecordCursor().open(batch))) while (cursor.next()) records++
  expect(records).toBe(20_000)
  expect(storesOf(replay(batches))[0].get('key-19999')).toBe('second, and longer19999')
  expect(store.writtenAt('key-7')).toBe(42)
})

test('keys that come and go leave no memory behind', () => {
  const state = new State()
  const [store] = storesOf(state)
  for (let n = 0; n < 100_000; n++) {
    store.put(`key-${n}`, `value ${n}`)
    if (n % 100 !== 0) store.delete(`key-${n - 1000}`)
    if (n % 500 === 0) {
      commit(state)
      state.sweep()
    }
  }
  expect(state.cells.bytesUsed).toBeLessThan(2 * 2 ** 20)
  const [kept] = contents([store])
  expect(kept.size).toBe(1990)
  for (const [key, value] of kept) expect(value).toBe(key.replace('key-', 'value '))
})

test('refuses a value that its changelog could not take, and a format from a later release', () => {
  const state = new State()
  expect(() => storesOf(state)[0].put('k', 'x'.repeat(5000))).toThrow(/max\.message\.bytes/)
  storesOf(state, { ...TEXT, version: 2 })[0].put('k', 'new')
  expect(() => storesOf(state)[0].get('k')).toThrow(/format 2, which a later release of Weir wrote/)
})
