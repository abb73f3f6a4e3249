import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { BatchWriter } from '../../src/records/batch-writer.js'
import { readText, writeText } from '../../src/records/fields.js'
import { claimSlots } from '../../src/runner/slot.js'
import { writeChanges } from '../../src/state/changelog.js'
import { CannotSave, DiskDamaged } from '../../src/state/disk.js'
import { OwnStore } from '../../src/state/store.js'
import { LocalStates } from '../../src/tenure/local-states.js'
import { changeText, DAMAGE } from './damage.js'

const KEYS = Array.from({ length: 500 }, (_, n) => `key-${n}`)
const VALUES = KEYS.map((key) => `value of ${key}.`)
const ALL_DAMAGE = Object.entries({
  ...DAMAGE,
  'changed in one value': (file) => changeText(file, 'value of key-7.', 'VALUE'),
})

const storeOf = (state) =>
  new OwnStore(state, 'a', { version: 1, write: writeText, read: readText }, 5000, { now: 1 })
const valuesOf = (state) => KEYS.map((key) => storeOf(state).get(key))

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'weir-disk-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

function filled(folder = temporaryFolder()) {
  const states = new LocalStates(folder)
  const state = states.take(0)
  KEYS.forEach((key, at) => storeOf(state).put(key, VALUES[at]))
  writeChanges(state, [new BatchWriter()])
  state.journal.clear()
  state.changelogs = { log: { identity: 'x', offset: 500 } }
  onTestFinished(() => states.release([]))
  async function reopened() {
    await states.release([])
    return states.take(0)
  }
  return { states, state, reopened, file: join(folder, '0.mdb') }
}

test.for(ALL_DAMAGE)('a file that was %s while closed is discarded', async ([, damage]) => {
  const { states, state, file, reopened } = filled()
  state.save(0)
  expect(valuesOf(await reopened())).toEqual(VALUES)
  await states.release([])
  damage(file)
  const next = await reopened()
  expect(next.changelogs).toEqual({})
  expect(storeOf(next).get('key-7')).toBeUndefined()
})

test('a file whose checksum is gone, or whose save was cut short, is discarded', async () => {
  for (const damage of [DAMAGE.deleted, DAMAGE.emptied]) {
    const { states, state, file, reopened } = filled()
    state.save(0)
    await states.release([])
    damage(`${file}-sum`)
    expect((await reopened()).changelogs).toEqual({})
  }
})

test.for(ALL_DAMAGE)('a file that was %s while in use is not read, committed or saved', ([, damage]) => {
  const { states, state, file } = filled()
  state.save(0)
  damage(file)
  expect(() => storeOf(state).get('key-7')).toThrow(DiskDamaged)
  expect(() => storeOf(state).scan(() => {})).toThrow(DiskDamaged)
  expect(() => state.check()).toThrow(DiskDamaged)
  expect(() => state.save(0)).toThrow(DiskDamaged)
  states.putBack(0, state)
  expect(states.take(0).changelogs).toEqual({})
})

test('a value that changes in the midst of a run of reads never commits', () => {
  const { state, file } = filled()
  state.save(0)
  storeOf(state).get('key-1')
  state.check()
  changeText(file, 'value of key-7.', 'VALUE')
  storeOf(state).get('key-7')
  expect(() => state.check()).toThrow(DiskDamaged)
})

test.for(ALL_DAMAGE)('a file that was %s is written again if memory has it all', async ([, damage]) => {
  const { state, file, reopened } = filled()
  state.save(Infinity)
  damage(file)
  state.check()
  state.save(Infinity)
  expect(valuesOf(await reopened())).toEqual(VALUES)
})

test('a second user of a file takes it from the first', async () => {
  const { state, file, reopened } = filled()
  state.save(0)
  const first = await reopened()
  const others = new LocalStates(join(file, '..'))
  expect(valuesOf(others.take(0))).toEqual(VALUES)
  expect(() => first.save(0)).toThrow(DiskDamaged)
  await others.release([])
})

test('state that cannot be saved stays in memory within its budget, and is saved later', async () => {
  const folder = join(temporaryFolder(), 'slot')
  writeFileSync(folder, 'in the way')
  const { state, reopened } = filled(folder)
  state.save(Infinity)
  expect(state.unsaved).toBe(true)
  expect(() => state.save(0)).toThrow(CannotSave)
  expect(() => state.save(0)).toThrow(folder)
  expect(valuesOf(state)).toEqual(VALUES)
  rmSync(folder)
  state.save(0)
  expect(valuesOf(await reopened())).toEqual(VALUES)
})

test.for(Object.entries(DAMAGE))('a list of slots that was %s is made again', async ([, damage]) => {
  const folder = temporaryFolder()
  const [before] = await claimSlots(folder, ['job'])
  damage(join(folder, 'state/slots.mdb'))
  const [after] = await claimSlots(folder, ['job'])
  expect(after.folder).toBe(before.folder)
  expect(after.instanceId).not.toBe(before.instanceId)
  expect(await claimSlots(folder, ['job'])).toEqual([after])
})

test('a list of slots outlives damage to its lock and its checksum', async () => {
  const folder = temporaryFolder()
  const slots = await claimSlots(folder, ['job'])
  for (const end of ['lock', 'sum']) DAMAGE.garbled(join(folder, `state/slots.mdb-${end}`))
  expect(await claimSlots(folder, ['job'])).toEqual(slots)
})

test.each([
  ['is fresh', 20, 0, 500_000, false],
  ['is quiet', 40, 5, 1, true],
  ['is busy, and has little to replay', 40, 0, 5000, false],
  ['is busy, and has much to replay', 40, 0, 500_000, true],
  ['has been busy for long', 400, 0, 1, true],
])('whether a save is due for a task that %s', (_, seconds, quietSeconds, offset, due) => {
  const state = new LocalStates(temporaryFolder()).take(0)
  const now = Date.now() + seconds * 1000
  expect(state.saveIsDue(now)).toBe(false)
  const changelogs = { table: { identity: 'one', offset } }
  Object.assign(state, { unsaved: true, currentAt: now - quietSeconds * 1000, changelogs })
  expect(state.saveIsDue(now)).toBe(due)
})
