import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join as joinPath } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { Worker } from 'node:worker_threads'
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { log } from '../../src/base/log.js'
import { openEmbeddedEngine, openEmbeddedRegistry } from '../../src/engines/embedded/index.js'
import { Store } from '../../src/engines/embedded/store.js'
import { Fenced } from '../../src/ports/engine.js'
import { avroText } from '../../src/ports/registry.js'
import { eventually, follow, join, readAll, write } from './contract.js'

const RUNNER = fileURLToPath(new URL('embedded-runner.js', import.meta.url))
const [p0, p1] = [0, 1].map((partition) => ({ topic: 'events', partition }))
let dir, engine, children

beforeEach(async () => {
  children = []
  // A dot in the name must not make lmdb take the folder for a file.
  dir = mkdtempSync(joinPath(tmpdir(), 'weir.embedded-'))
  engine = openEmbeddedEngine(dir)
  await engine.createTopics([{ name: 'events', partitions: 2 }])
  vi.spyOn(log, 'info').mockImplementation(() => {})
})
afterEach(async () => {
  for (const child of children) child.kill('SIGKILL')
  await engine.close()
  vi.restoreAllMocks()
  vi.useRealTimers()
  rmSync(dir, { recursive: true })
})

function startProcess(...args) {
  const child = spawn(process.execPath, [RUNNER, dir, ...args], { stdio: ['ignore', 'pipe', 'inherit'] })
  const seen = { child, acknowledged: 0, ended: once(child, 'close') }
  createInterface(child.stdout).on('line', (line) => (seen.acknowledged = Number(line)))
  children.push(child)
  return seen
}

const counts = (records, name) =>
  records.filter(({ key }) => String(key) === name).map(({ value }) => Number(value))
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1)

describe('sharing a folder', () => {
  it('keeps whole what a killed member had acknowledged, and lets the waiting one take over', async () => {
    const runner = startProcess('first', '600000')
    const reader = follow(engine, { ...p0, offset: 0 })
    await eventually(() => expect(reader.values.length).toBeGreaterThan(20))
    const waiting = join(engine, 'job', 'events')
    await sleep(250)
    expect(waiting.generations).toEqual([])
    expect(log.info).toHaveBeenCalledExactlyOnceWith(
      expect.stringContaining(`Process ${runner.child.pid} is running job`),
    )
    runner.child.kill('SIGKILL')
    await runner.ended
    await waiting.generation()
    const [offset] = await engine.committedOffsets('job', [p0])
    expect([0, 1]).toContain(offset - runner.acknowledged)
    for (const at of [p0, p1]) expect(counts(await readAll(engine, at), 'first')).toEqual(upTo(offset))
  })

  it('orders the commits of threads and processes, and outlives a thread that is ended mid-commit', async () => {
    const runner = startProcess('process')
    const threads = ['a', 'b'].map((name) => {
      const seen = { name, acknowledged: 0, worker: new Worker(RUNNER, { argv: [dir, name] }) }
      seen.worker.on('message', (count) => (seen.acknowledged = count))
      return seen
    })
    await eventually(() =>
      expect(Math.min(...[runner, ...threads].map((each) => each.acknowledged))).toBeGreaterThan(20),
    )
    runner.child.kill('SIGKILL')
    await runner.ended
    for (const { worker } of threads) await worker.terminate()
    await (await engine.openProducer('last')).commit({ writes: [write(p0, ['end']), write(p1, ['end'])] })
    const records = await readAll(engine, p0)
    expect(records.map(({ key }) => String(key))).toEqual(
      (await readAll(engine, p1)).map(({ key }) => String(key)),
    )
    for (const { name = 'process', acknowledged } of [runner, ...threads]) {
      expect(counts(records, name).slice(0, acknowledged)).toEqual(upTo(acknowledged))
    }
  })

  it('takes over from a member that is silent past its session, which then knows that it lost', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
    const silent = join(engine, 'job', 'events', { sessionTimeoutMs: 200 })
    const lapsed = await silent.generation()
    await sleep(250)
    const successor = join(engine, 'job', 'events')
    await successor.generation()
    const stale = { writes: [], consumed: { member: lapsed, offsets: [{ ...p0, offset: 1 }] } }
    await expect((await engine.openProducer('stale')).commit(stale)).rejects.toBeInstanceOf(Fenced)
    await eventually(() => expect(silent.revoked).toEqual([true]))
    await successor.member.leave()
    await silent.generation(2)
    expect(silent.failures).toEqual([])
  })
})

describe('compaction', () => {
  const rows = { topic: 'rows', partition: 0 }
  const row = (key, round) => ({
    key: Buffer.from(key),
    value: round === null ? null : Buffer.from(String(round).padEnd(1000)),
  })
  const keys = upTo(500).map((index) => `key-${index}`)

  /** Each run is short, as those of `weir publish` are. */
  async function rewrite(rounds, first = []) {
    for (const round of upTo(rounds)) {
      const producer = await engine.openProducer('writer')
      const records = [...(round === 1 ? first : []), ...keys.map((key) => row(key, round))]
      await producer.commit({ writes: [write(rows, records)] })
      await engine.close()
      engine = openEmbeddedEngine(dir)
    }
    return readAll(engine, rows)
  }
  const create = (config) => engine.createTopics([{ name: 'rows', partitions: 1, config }])
  const of = (records, name) =>
    records
      .filter(({ key }) => String(key) === name)
      .map(({ value, offset }) => [offset, value && Number(value)])
  const history = [
    row('gone', 1),
    row('back', 1),
    row('once', 7),
    row('gone', null),
    row('back', null),
    row('back', 2),
  ]

  it('bounds a table, keeping offsets, the latest rows and young tombstones', async () => {
    await create({ 'cleanup.policy': 'compact' })
    const records = await rewrite(60, history)
    expect(records.length).toBeLessThan(3500)
    expect(statSync(joinPath(dir, 'data.mdb')).size).toBeLessThan(12_000_000)
    expect(['once', 'gone', 'back'].map((key) => of(records, key))).toEqual([[[2, 7]], [[3, null]], [[5, 2]]])
    expect(keys.map((key) => of(records.slice(-500), key))).toEqual(
      keys.map((_, index) => [[6 + 59 * 500 + index, 60]]),
    )
    expect(await readAll(engine, rows, 100)).toEqual(records.slice(3))
  })

  it('drops a tombstone after delete.retention.ms, with the rows that it deleted', async () => {
    await create({ 'cleanup.policy': 'compact', 'delete.retention.ms': '0' })
    const records = await rewrite(6, history)
    expect(['gone', 'back'].map((key) => of(records, key))).toEqual([[], [[5, 2]]])
  })

  it('loses no row and revives none while two engines write and compact', async () => {
    await create({ 'cleanup.policy': 'compact', 'delete.retention.ms': '0' })
    const work = async (name) => {
      const own = openEmbeddedEngine(dir)
      const producer = await own.openProducer(name)
      for (const round of upTo(15)) {
        const records = keys.map((key) => row(name + key, round))
        records.push(
          row(`${name}-kept-${round}`, round),
          row(`${name}-gone-${round}`, round),
          row(`${name}-gone-${round - 1}`, null),
        )
        await producer.commit({ writes: [write(rows, records)] })
      }
      await own.close()
      return [
        ...keys.map((key) => [name + key, 15]),
        ...upTo(15).map((round) => [`${name}-kept-${round}`, round]),
        [`${name}-gone-15`, 15],
      ]
    }
    const expected = (await Promise.all(['a', 'b'].map(work))).flat()
    const records = await readAll(engine, rows)
    const latest = new Map(records.map(({ key, value }) => [String(key), value && Number(value)]))
    expect(Object.fromEntries([...latest].filter(([, value]) => value !== null))).toEqual(
      Object.fromEntries(expected),
    )
    expect(records.length).toBeLessThan(10_000)
  })

  it('leaves other topics whole', async () => {
    await create({})
    expect(await rewrite(6)).toHaveLength(3000)
  })
})

describe('the folder', () => {
  it('keeps its cluster id, which no other folder has', async () => {
    const engines = [dir, joinPath(dir, 'other')].map(openEmbeddedEngine)
    expect(engines.map(({ clusterId }) => clusterId === engine.clusterId)).toEqual([true, false])
    for (const each of engines) await each.close()
  })

  it('is refused when its format is unknown', async () => {
    const store = new Store(dir)
    await store.write(() => store.put('store', { format: 2 }))
    await store.close()
    for (const open of [openEmbeddedEngine, openEmbeddedRegistry])
      expect(() => open(dir)).toThrow(/has format 2.*WEIR_DATA/)
  })

  it('is refused when it is a file', () => {
    writeFileSync(joinPath(dir, 'file'), '')
    expect(() => openEmbeddedEngine(joinPath(dir, 'file'))).toThrow(/cannot open .*WEIR_DATA/)
  })
})

it('registers a schema once, under any subject and however it is spaced', async () => {
  const [registry, other] = [dir, dir].map(openEmbeddedRegistry)
  const [first, second] = ['{"type":"string"}', '{"type":"long"}'].map(avroText)
  expect([await other.hasSubject('a'), await other.idOf('a', first), await other.schemaById(1)]).toEqual([
    false,
    undefined,
    undefined,
  ])
  const id = await registry.register('a', first)
  expect(await registry.register('a', second)).not.toBe(id)
  expect([await other.hasSubject('a'), await other.idOf('a', first), await other.schemaById(id)]).toEqual([
    true,
    id,
    first,
  ])
  expect(await other.idOf('b', first)).toBeUndefined()
  expect(await other.register('b', avroText('{ "type": "string" }'))).toBe(id)
  for (const each of [registry, other]) await each.close()
})

it('a thread can open a folder again while its own large write to it is under way', () => {
  const reopener = fileURLToPath(new URL('embedded-reopener.js', import.meta.url))
  const options = { timeout: 20_000, killSignal: 'SIGKILL', encoding: 'utf8' }
  expect(execFileSync(process.execPath, [reopener, dir], options)).toBe('5000\n')
})
