import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { Codecs } from '../../src/codecs/codec.js'
import { Outage } from '../../src/base/errors.js'
import { log } from '../../src/base/log.js'
import { jsonToRecord } from '../../src/client/json-records.js'
import { Publication } from '../../src/client/publication.js'
import { Reader } from '../../src/client/reader.js'
import { scan } from '../../src/ports/scan.js'
import { sourceOf } from '../../src/client/shown-record.js'
import { avro } from '../../src/declarations/schema.js'
import { table, topic } from '../../src/declarations/topic.js'
import { openEmbeddedEngine, openEmbeddedRegistry } from '../../src/engines/embedded/index.js'
import { Fenced } from '../../src/ports/engine.js'
import { partitionOf } from '../../src/records/partitioner.js'
import { readAll, write } from '../engines/contract.js'

const schema = (...names) =>
  avro({ type: 'record', name: 'Note', fields: names.map((name) => ({ name, type: 'string' })) })
const notes = topic('notes', schema('key', 'text'), { partitions: 1 })
const rows = table('rows', schema('key', 'text'))
let dir, services

beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'weir-client-'))
  const registry = openEmbeddedRegistry(dir)
  services = { engine: openEmbeddedEngine(dir), registry, codecs: new Codecs(registry), embedded: true }
})
afterEach(async () => {
  vi.useRealTimers()
  vi.restoreAllMocks()
  await Promise.all([services.engine.close(), services.registry.close()])
  rmSync(dir, { recursive: true })
})

async function publish(channel, records, signal?) {
  const publication = await Publication.open(services, channel, false)
  try {
    records.forEach((record, index) => publication.add(record, 2 * index + 1))
    return await publication.send(signal)
  } finally {
    publication.close()
  }
}

/** With codecs that have no schema loaded yet, as a new process has. */
const open = (channel) =>
  Reader.open({ ...services, codecs: new Codecs(services.registry) }, sourceOf(channel))

async function collect(channel, method) {
  const all = []
  await (await open(channel))[method](async (records) => void all.push(...records))
  return all
}

describe('publishing', () => {
  const large = Array.from({ length: 20 }, (_, index) => ({
    value: { key: String(index), text: 'x'.repeat(900_000) },
  }))
  const stored = async () =>
    (await readAll(services.engine, { topic: 'notes', partition: 0 })).map(({ key }) => Number(key))

  /** Calls `before` with the number of each commit. */
  function watchCommits(before) {
    const openProducer = services.engine.openProducer.bind(services.engine)
    vi.spyOn(services.engine, 'openProducer').mockImplementation(async (id) => {
      const producer = await openProducer(id)
      let count = 0
      return {
        close: () => producer.close(),
        send: (writes) => producer.send(writes),
        commit: async (each) => (before(++count), producer.commit(each)),
      }
    })
  }

  it('sends a large input in order, in several transactions', async () => {
    const commits = vi.fn()
    watchCommits(commits)
    expect(await publish(notes, large)).toBe(20)
    expect(commits).toHaveBeenCalledTimes(4)
    expect((await collect(notes, 'records')).map(({ value }) => ({ value }))).toEqual(large)
  })

  it.each([
    [
      new Outage('No answer.'),
      'Records 6 to 10 (from line 11) were either all published or none was: `weir read` shows which.\nRecords 11 to 20 (from line 21) were not published.',
    ],
    [new Fenced('Timed out.'), 'Records 6 to 20 (from line 11) were not published.'],
  ])('says what is known when a transaction fails with %s', async (error, rest) => {
    watchCommits((count) => {
      if (count === 2) throw error
    })
    await expect(publish(notes, large)).rejects.toThrow(
      `${error.message}\nRecords 1 to 5 (from line 1) were published.\n${rest}`,
    )
    expect(await stored()).toEqual([0, 1, 2, 3, 4])
  })

  it('stops between transactions when it is interrupted', async () => {
    const interruption = new AbortController()
    watchCommits(() => interruption.abort())
    await expect(publish(notes, large, interruption.signal)).rejects.toThrow(
      'Records 6 to 20 (from line 11) were not published.',
    )
    expect(await stored()).toEqual([0, 1, 2, 3, 4])
  })

  it('says how to key a topic whose schema has no key field', async () => {
    const keyless = topic('keyless', schema('id'))
    await expect(publish(keyless, [{ value: { id: 'a' } }])).rejects.toThrow(
      "keyless has no key field. Name one, as in topic('keyless'",
    )
    expect(await publish(keyless, [{ key: 7, value: { id: 'a' } }])).toBe(1)
    expect(await collect(keyless, 'records')).toMatchObject([{ key: '7', partition: partitionOf('7', 6) }])
  })

  it('never takes a value that has its own `value` field for a printed line', () => {
    const settings = table('settings', schema('key', 'value'))
    const toRecord = jsonToRecord(settings, services.codecs.of(settings))
    for (const value of [
      { key: 'a', value: null },
      { key: 'a', value: null, timestamp: 1 },
    ])
      expect(toRecord(value)).toEqual({ value })
    expect(toRecord({ key: 'a', value: null, partition: 0, offset: 1 })).toMatchObject({
      key: 'a',
      value: null,
    })
  })
})

describe('reading', () => {
  const note = (key, text) => ({ value: { key, text } })

  it('stops at the end that it saw when it was opened, and follows from there', async () => {
    await publish(notes, [note('a', 'before')])
    const reader = await open(notes)
    await publish(notes, [note('a', 'after')])
    const texts = []
    const deliver = async (records) => {
      texts.push(...records.map(({ value }) => value.text))
      if (texts.includes('after')) throw new Error('enough')
    }
    await reader.records(deliver)
    expect(texts).toEqual(['before'])
    await expect(reader.follow(deliver)).rejects.toThrow('enough')
    expect(texts).toEqual(['before', 'after'])
  })

  it('fetches only a little ahead of a consumer that is not ready', async () => {
    await publish(notes, Array(12).fill(note('a', 'x'.repeat(1_040_000))))
    const follow = services.engine.follow.bind(services.engine)
    let slices = 0
    vi.spyOn(services.engine, 'follow').mockImplementation((from, listener) =>
      follow(from, { ...listener, slice: (slice) => (slices++, listener.slice(slice)) }),
    )
    const slow = async () => {
      await sleep(100)
      throw new Error('enough')
    }
    await expect((await open(notes)).records(slow)).rejects.toThrow('enough')
    expect(slices).toBeLessThan(4)
  })

  it("finds a row that another producer put outside the key's partition, when asked to", async () => {
    await publish(rows, [note('a', 'home')])
    const [{ value }] = await readAll(services.engine, { topic: 'rows', partition: partitionOf('a', 6) })
    const elsewhere = { topic: 'rows', partition: (partitionOf('b', 6) + 1) % 6 }
    await (
      await services.engine.openProducer('other')
    ).commit({ writes: [write(elsewhere, [{ key: Buffer.from('b'), value }])] })
    const reader = await open(rows)
    expect(await reader.row('b', false)).toBeUndefined()
    expect(await reader.row('b', true)).toMatchObject({ key: 'b', partition: elsewhere.partition })
  })

  it('takes Avro keys with different schema ids for one key', async () => {
    await publish(rows, [note('a', 'text')])
    const [{ value }] = await readAll(services.engine, { topic: 'rows', partition: partitionOf('a', 6) })
    const records = []
    for (const type of ['"int"', '"long"']) {
      records.push({
        key: Buffer.from([
          0,
          0,
          0,
          0,
          await services.registry.register('rows-key', { type: 'AVRO', text: type, references: [] }),
          84,
        ]),
        value,
      })
    }
    await (
      await services.engine.openProducer('other')
    ).commit({ writes: [write({ topic: 'rows', partition: 0 }, records)] })
    expect((await collect(rows, 'rows')).map(({ key }) => key).sort()).toEqual(['42', 'a'])
  })

  it('says after 2 s that an open transaction holds it up', async () => {
    vi.useFakeTimers()
    const info = vi.spyOn(log, 'info').mockImplementation(() => {})
    let listener
    const engine = { follow: (_, given) => ((listener = given), { pause() {}, resume() {}, stop() {} }) }
    const done = scan(engine, { topic: 'notes', partition: 3, offset: 0, end: 9 }, () => {})
    listener.slice({ batches: [], nextOffset: 4, readableEnd: 4 })
    await vi.advanceTimersByTimeAsync(1999)
    expect(info).not.toHaveBeenCalled()
    await vi.advanceTimersByTimeAsync(1)
    expect(info).toHaveBeenCalledExactlyOnceWith(
      expect.stringMatching(/open transaction.*offset 4 of notes partition 3/),
    )
    listener.slice({ batches: [], nextOffset: 10, readableEnd: 10 })
    await done
    expect(vi.getTimerCount()).toBe(0)
  })
})
