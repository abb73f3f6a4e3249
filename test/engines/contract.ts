import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import { Outage, WeirError } from '../../src/base/errors.js'
import { Fenced, OffsetOutOfRange, type Engine } from '../../src/ports/engine.js'
import { eachRecord, readRange } from '../../src/ports/read-range.js'
import { BatchWriter } from '../../src/records/batch-writer.js'

export const unique = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`
export const eventually = (check) => vi.waitFor(check, { timeout: 25_000, interval: 10 })

/** A write of records. A string stands for a record with that key and value. */
export function write(at, records, maxBatchBytes?) {
  const writer = new BatchWriter(maxBatchBytes)
  for (const record of records) {
    const given =
      typeof record === 'string' ? { key: Buffer.from(record), value: Buffer.from(record) } : record
    writer.append({ headers: [], timestamp: Date.now(), ...given })
  }
  return { topic: at.topic, partition: at.partition, batches: writer.finish() }
}

/** The committed records of a partition, from an offset to its present end. */
export async function readAll(engine, at, offset = 0) {
  const [end] = await engine.listOffsets([at], 'end')
  const records = []
  for await (const slice of readRange(engine, { ...at, offset }, end)) {
    eachRecord(slice, offset, end, (cursor) => records.push(cursor.record()))
    offset = slice.nextOffset
  }
  return records
}

/** Joins a group whose leader deals out two partitions in turn, and notes what happens to the member. */
export function join(engine, group, topic, options = {}, atEnd = onTestFinished) {
  const seen = {
    current: undefined,
    partitions: [],
    generations: [],
    revoked: [],
    failures: [],
    candidates: [],
  }
  const member = engine.joinGroup({
    group,
    instanceId: unique('instance'),
    topics: [topic],
    sessionTimeoutMs: 6000,
    userData: () => Buffer.from(`after ${seen.generations.length}`),
    assign(candidates) {
      seen.candidates = candidates
      const shares = new Map(candidates.map(({ memberId }) => [memberId, []]))
      for (const partition of [0, 1])
        shares.get(candidates[partition % candidates.length].memberId).push({ topic, partition })
      return shares
    },
    assigned(membership, partitions) {
      seen.current = membership
      seen.generations.push(membership)
      seen.partitions = partitions.map(({ partition }) => partition)
    },
    async revoked(lost) {
      await options.whileRevoking?.(seen.current)
      seen.revoked.push(lost)
      seen.current = undefined
      seen.partitions = []
    },
    failed: (error) => seen.failures.push(error),
    ...options,
  })
  atEnd(() => member.leave())
  const generation = (count = 1) =>
    eventually(() => (expect(seen.generations[count - 1]).toBeDefined(), seen.generations[count - 1]))
  return Object.assign(seen, { member, generation })
}

/** Follows a partition, and notes what arrives. */
export function follow(engine, from, atEnd = onTestFinished) {
  const seen = { slices: [], values: [], errors: [], next: from.offset }
  const following = engine.follow(from, {
    slice(slice) {
      seen.slices.push(slice)
      eachRecord(slice, seen.next, Infinity, (cursor) => seen.values.push(String(cursor.record().value)))
      seen.next = slice.nextOffset
    },
    error: (error) => seen.errors.push(error),
  })
  atEnd(() => following.stop())
  return Object.assign(seen, { following })
}

const helpers = { join, follow }

/** What the Engine port promises. `open` gives a new engine on the same cluster each time. */
export function engineContract(name: string, open: () => Promise<Engine>) {
  describe(`the engine contract on ${name}`, () => {
    let engine, other
    beforeAll(async () => {
      engine = await open()
      other = await open()
    })
    afterAll(() => Promise.all([engine?.close(), other?.close()]))

    // Several of these suites may run side by side, and `onTestFinished` knows of only one test at a time.
    const endings = []
    const atEnd = (ending) => void endings.unshift(ending)
    afterEach(async () => {
      for (const ending of endings.splice(0)) await ending()
    })
    const join = (on, group, topic, options = {}) => helpers.join(on, group, topic, options, atEnd)
    const follow = (on, from) => helpers.follow(on, from, atEnd)

    async function newTopic(config?) {
      const topic = unique('contract')
      await engine.createTopics([{ name: topic, partitions: 2, config }])
      return { topic, p0: { topic, partition: 0 }, p1: { topic, partition: 1 } }
    }
    async function newProducer(id = unique('producer'), on = engine) {
      const producer = await on.openProducer(id)
      atEnd(() => producer.close())
      return producer
    }
    const values = async (at, offset?) => (await readAll(other, at, offset)).map(({ value }) => String(value))
    const stable = (group, partitions) => other.committedOffsets(group, partitions, { stable: true })
    const consuming = (member, at, offset, records) => ({
      writes: [write(at, records)],
      consumed: { member, offsets: [{ ...at, offset }] },
    })
    function expectLasting(error) {
      expect(error).toBeInstanceOf(WeirError)
      expect(error).not.toBeInstanceOf(Outage)
    }
    /** Long enough for something that must not happen to have happened. */
    const aWhile = () => sleep(150)

    describe('topics', () => {
      it('names one cluster from every engine', () => {
        expect(engine.clusterId).toMatch(/./)
        expect(other.clusterId).toBe(engine.clusterId)
      })

      it('describes only those that exist, and creates none by asking', async () => {
        const { topic } = await newTopic()
        const missing = unique('missing')
        expect([...(await other.describeTopics([missing, topic])).keys()]).toEqual([topic])
        await aWhile()
        expect((await other.describeTopics([missing])).size).toBe(0)
        expect((await other.describeTopics([])).size).toBe(0)
      })

      it('lists them by name', async () => {
        const name = unique('listed')
        expect(await other.listTopics()).not.toContain(name)
        await engine.createTopics([{ name, partitions: 2 }])
        expect((await other.listTopics()).filter((found) => found === name)).toEqual([name])
      })

      it('reports their settings', async () => {
        const table = await newTopic({
          'cleanup.policy': 'compact',
          'delete.retention.ms': '5000',
          'max.message.bytes': '70000',
        })
        const kept = await newTopic({ 'retention.ms': '-1' })
        const found = await other.describeTopics([table.topic, kept.topic])
        expect(found.get(table.topic)).toEqual({
          name: table.topic,
          id: expect.any(String),
          partitions: 2,
          compacted: true,
          expires: false,
          retentionMs: Infinity,
          deleteRetentionMs: 5000,
          maxBatchBytes: 70_000,
        })
        expect(found.get(kept.topic)).toMatchObject({ compacted: false, expires: false })
        expect(found.get(kept.topic).id).not.toBe(found.get(table.topic).id)
      })

      it('leaves an existing topic as it is, also when two create it at once', async () => {
        const [topic, added] = [unique('contract'), unique('contract')]
        await Promise.all([engine, other].map((each) => each.createTopics([{ name: topic, partitions: 2 }])))
        const before = (await engine.describeTopics([topic])).get(topic)
        await other.createTopics([
          { name: topic, partitions: 5 },
          { name: added, partitions: 1 },
        ])
        const after = await engine.describeTopics([topic, added])
        expect(after.get(topic)).toEqual(before)
        expect(after.get(added).partitions).toBe(1)
      })

      it('refuses to list, follow or write a missing topic, and names it', async () => {
        const at = { topic: unique('missing'), partition: 0 }
        const reader = follow(engine, { ...at, offset: 0 })
        const producer = await newProducer()
        const errors = await Promise.all([
          engine.listOffsets([at], 'end').catch((error) => error),
          producer.commit({ writes: [write(at, ['a'])] }).catch((error) => error),
          eventually(() => (expect(reader.errors).toHaveLength(1), reader.errors[0])),
        ])
        for (const error of errors) {
          expectLasting(error)
          expect(error.message).toContain(at.topic)
        }
        expect((await engine.describeTopics([at.topic])).size).toBe(0)
      })
    })

    describe('transactions', () => {
      it('keeps keys, values, headers and times as they were written', async () => {
        const { p0 } = await newTopic()
        const now = Date.now()
        const records = [
          {
            key: Buffer.alloc(4),
            value: Buffer.from([0, 255]),
            headers: [
              ['é', Buffer.from('1')],
              ['é', null],
            ],
            timestamp: now,
          },
          { key: null, value: Buffer.alloc(0), headers: [], timestamp: now - 5000 },
          { key: Buffer.alloc(0), value: null, headers: [], timestamp: now + 1 },
        ]
        await (await newProducer()).commit({ writes: [write(p0, records)] })
        expect(await readAll(other, p0)).toEqual(records.map((record, offset) => ({ ...record, offset })))
      })

      it('resolves with the offset after each write, counting what was sent before', async () => {
        const { p0, p1 } = await newTopic()
        const producer = await newProducer()
        await producer.send([write(p0, ['a', 'b'])])
        expect(await producer.commit({ writes: [write(p1, ['x']), write(p0, ['c'])] })).toEqual([1, 3])
        const [next] = await producer.commit({ writes: [write(p0, ['d', 'e'])] })
        expect((await readAll(other, p0)).at(-1).offset).toBe(next - 1)
        expect(await values(p0)).toEqual(['a', 'b', 'c', 'd', 'e'])
      })

      it('commits nothing without complaint, and goes on', async () => {
        const { p0 } = await newTopic()
        const producer = await newProducer()
        expect(await producer.commit({ writes: [] })).toEqual([])
        await producer.commit({ writes: [write(p0, ['a'])] })
        expect(await values(p0)).toEqual(['a'])
      })

      it('keeps the order of many batches and many commits', async () => {
        const { p0 } = await newTopic()
        const producer = await newProducer()
        const texts = Array.from({ length: 3000 }, (_, index) => String(index).padEnd(500, '.'))
        await producer.commit({ writes: [write(p0, texts.slice(0, 2900), 50_000)] })
        for (let at = 2900; at < 3000; at += 10)
          await producer.commit({ writes: [write(p0, texts.slice(at, at + 10))] })
        expect(await values(p0)).toEqual(texts)
      })

      it('hides what was sent until the commit, and is done with its buffers', async () => {
        const { p0 } = await newTopic()
        const producer = await newProducer()
        const reader = follow(other, { ...p0, offset: 0 })
        const sent = write(p0, ['a'])
        await producer.send([sent])
        sent.batches[0].fill(0)
        await eventually(() => expect(reader.slices).not.toEqual([]))
        await aWhile()
        expect(reader).toMatchObject({ values: [], next: 0 })
        await producer.commit({ writes: [] })
        await eventually(() => expect(reader.values).toEqual(['a']))
      })

      it('shows exactly the committed records from any offset, around aborted ones', async () => {
        const { p0 } = await newTopic()
        const [first, second, third] = [await newProducer(), await newProducer(), await newProducer()]
        await first.commit({ writes: [write(p0, ['a', 'b'])] })
        await first.send([write(p0, ['lost'])])
        await second.send([write(p0, ['lost'])])
        await third.commit({ writes: [write(p0, ['c'])] })
        await second.close()
        await first.close()
        await third.commit({ writes: [write(p0, ['d'])] })
        await third.send([write(p0, ['lost'])])
        await third.close()
        const all = await readAll(other, p0)
        expect(all.map(({ value }) => String(value))).toEqual(['a', 'b', 'c', 'd'])
        const [end] = await other.listOffsets([p0], 'end')
        for (let from = 1; from <= end; from++) {
          expect(await readAll(other, p0, from)).toEqual(all.filter(({ offset }) => offset >= from))
        }
      })

      it('fences an earlier producer with the same id, and drops what it had sent', async () => {
        const { p0 } = await newTopic()
        const id = unique('producer')
        const earlier = await newProducer(id)
        await earlier.send([write(p0, ['lost'])])
        const later = await newProducer(id, other)
        await expect(earlier.commit({ writes: [write(p0, ['lost'])] })).rejects.toBeInstanceOf(Fenced)
        await later.send([write(p0, ['a'])])
        await earlier.close()
        await later.commit({ writes: [] })
        expect(await values(p0)).toEqual(['a'])
      })

      it('visits a transaction exactly while readers have to wait for it', async () => {
        const { p0 } = await newTopic()
        const id = unique('producer')
        const producer = await newProducer(id)
        async function visits() {
          const ids = []
          await other.eachOpenTransaction(async (found) => void ids.push(found))
          return ids.filter((found) => found === id).length
        }
        expect(await visits()).toBe(0)
        await producer.send([write(p0, ['a'])])
        // The embedded engine keeps what was sent out of the log, so nobody waits for it.
        const [end] = await other.listOffsets([p0], 'end')
        expect(await visits()).toBe(end > 0 ? 1 : 0)
        await producer.commit({ writes: [] })
        expect(await visits()).toBe(0)
      })

      it('shows both commits of a producer that commits, aborts and commits, from any offset', async () => {
        const { p0 } = await newTopic()
        const id = unique('producer')
        const first = await newProducer(id)
        await first.commit({ writes: [write(p0, ['a'])] })
        await first.send([write(p0, ['lost'])])
        await first.close()
        const [end] = await (await newProducer(id)).commit({ writes: [write(p0, ['b'])] })
        expect(await values(p0)).toEqual(['a', 'b'])
        for (let from = 1; from < end; from++) expect(await values(p0, from)).toEqual(['b'])
      })

      it('commits no write when one is too large for its topic', async () => {
        const { p0, p1 } = await newTopic({ 'max.message.bytes': '2000' })
        const id = unique('producer')
        const producer = await newProducer(id)
        const writes = [write(p0, ['lost']), write(p1, ['x'.repeat(3000)])]
        expectLasting(await producer.commit({ writes }).catch((error) => error))
        await producer.close()
        await (await newProducer(id)).commit({ writes: [write(p0, ['a'])] })
        expect([await values(p0), await values(p1)]).toEqual([['a'], []])
      })
    })

    describe('reading', () => {
      it('lists offsets by start, end and time, in the order asked', async () => {
        const { p0, p1 } = await newTopic()
        const now = Date.now()
        const records = [-3000, -1000, -2000, 0].map((ago) => ({
          key: null,
          value: null,
          timestamp: now + ago,
        }))
        await (await newProducer()).commit({ writes: [write(p1, records)] })
        expect(await other.listOffsets([p1, p0], 'start')).toEqual([0, 0])
        const [end, empty] = await other.listOffsets([p1, p0], 'end')
        expect([end >= 4, empty]).toEqual([true, 0])
        expect(await other.listOffsets([p1, p0], now - 3000)).toEqual([0, 0])
        expect(await other.listOffsets([p1, p0], now - 2000)).toEqual([1, 0])
        expect(await other.listOffsets([p1, p0], now - 999)).toEqual([3, 0])
        await eventually(async () =>
          expect(await other.listOffsets([p1, p0], now + 3_600_000)).toEqual(
            await other.listOffsets([p1, p0], 'end'),
          ),
        )
        expect(await other.listOffsets([], 'end')).toEqual([])
      })

      it('calls once with nothing to read, then whenever the offset moves', async () => {
        const { p0 } = await newTopic()
        const reader = follow(other, { ...p0, offset: 0 })
        await eventually(() =>
          expect(reader.slices).toEqual([{ batches: [], nextOffset: 0, readableEnd: 0 }]),
        )
        const producer = await newProducer()
        for (const text of ['a', 'b']) await producer.commit({ writes: [write(p0, [text])] })
        await eventually(async () => {
          const [end] = await engine.listOffsets([p0], 'end')
          expect(reader.values).toEqual(['a', 'b'])
          expect(reader.slices.at(-1)).toMatchObject({ nextOffset: end, readableEnd: end })
        })
        const offsets = reader.slices.map(({ nextOffset }) => nextOffset)
        expect(offsets).toEqual([...new Set(offsets)].sort((a, b) => a - b))
      })

      it('serves two readers of one partition apart', async () => {
        const { p0 } = await newTopic()
        await (await newProducer()).commit({ writes: [write(p0, ['a', 'b', 'c'])] })
        const readers = [0, 2].map((offset) => follow(other, { ...p0, offset }))
        await eventually(() =>
          expect(readers.map((reader) => reader.values)).toEqual([['a', 'b', 'c'], ['c']]),
        )
      })

      it('holds back while paused, loses nothing, and is silent once stopped', async () => {
        const { p0 } = await newTopic()
        const producer = await newProducer()
        const [paused, stopped, witness] = [0, 0, 0].map((offset) => follow(other, { ...p0, offset }))
        await eventually(() => expect([paused.slices.length, stopped.slices.length]).toEqual([1, 1]))
        paused.following.pause()
        stopped.following.stop()
        for (const text of ['a', 'b', 'c']) {
          await producer.commit({ writes: [write(p0, [text])] })
          await eventually(() => expect(witness.values).toContain(text))
        }
        expect(paused.slices.length).toBeLessThanOrEqual(2)
        paused.following.resume()
        await eventually(() => expect(paused.values).toEqual(['a', 'b', 'c']))
        expect(stopped).toMatchObject({ slices: { length: 1 }, errors: [] })
      })

      it('reports an offset that is not in the log, with both of its ends', async () => {
        const { p0 } = await newTopic()
        const reader = follow(other, { ...p0, offset: 50 })
        await eventually(() => expect(reader.errors).toHaveLength(1))
        expect(reader.errors[0]).toBeInstanceOf(OffsetOutOfRange)
        expect(reader.errors[0]).toMatchObject({ position: { ...p0, offset: 50 }, logStart: 0, logEnd: 0 })
        expect(reader.slices).toEqual([])
      })

      it('delivers nothing after the engine is closed', async () => {
        const { p0 } = await newTopic()
        const closed = await open()
        const reader = follow(closed, { ...p0, offset: 0 })
        await eventually(() => expect(reader.slices).toHaveLength(1))
        await closed.close()
        await (await newProducer()).commit({ writes: [write(p0, ['a'])] })
        await aWhile()
        expect(reader.values).toEqual([])
      })
    })

    describe('groups', () => {
      const newGroup = async () => ({ ...(await newTopic()), group: unique('group') })

      it('shows the leader its candidates, and gives a member what the leader chose', async () => {
        const { topic, group } = await newGroup()
        const only = join(engine, group, topic, { instanceId: 'one' })
        const membership = await only.generation()
        expect(structuredClone(membership)).toEqual({
          group,
          instanceId: 'one',
          generation: expect.any(Number),
          memberId: expect.any(String),
        })
        expect(only.candidates).toMatchObject([
          { memberId: membership.memberId, topics: [topic], userData: Buffer.from('after 0') },
        ])
        expect(only.partitions).toEqual([0, 1])
      })

      it('describes its members and their shares to an outsider, and disturbs none', async () => {
        const { topic, group } = await newGroup()
        expect(await other.describeGroup(group)).toEqual([])
        const only = join(engine, group, topic, { instanceId: 'described' })
        const { memberId } = await only.generation()
        const partitions = [0, 1].map((partition) => ({ topic, partition }))
        await eventually(async () =>
          expect(await other.describeGroup(group)).toEqual([
            { memberId, instanceId: 'described', host: expect.stringMatching(/^[^/]+$/), partitions },
          ]),
        )
        expect(only.revoked).toEqual([])
        await only.member.leave()
        expect(await other.describeGroup(group)).toEqual([])
      })

      it('commits offsets with the writes, from another engine too', async () => {
        const { topic, group, p0, p1 } = await newGroup()
        expect(await other.committedOffsets(group, [p0, p1])).toEqual([undefined, undefined])
        const member = await join(engine, group, topic).generation()
        const producer = await newProducer(undefined, other)
        await producer.commit(consuming(member, p1, 7, ['a']))
        expect(await stable(group, [p1, p0])).toEqual([7, undefined])
        await producer.commit({
          writes: [],
          consumed: {
            member,
            offsets: [
              { ...p0, offset: 0 },
              { ...p1, offset: 2 ** 40 },
            ],
          },
        })
        expect(await stable(group, [p0, p1])).toEqual([0, 2 ** 40])
        expect(await engine.committedOffsets(group, [p0, p1])).toEqual([0, 2 ** 40])
        expect(await stable(unique('group'), [p1])).toEqual([undefined])
        expect(await values(p1)).toEqual(['a'])
      })

      it('keeps the note that was last committed with each offset', async () => {
        const { topic, group, p0, p1 } = await newGroup()
        expect(await other.committedNotes(group, [p0, p1])).toEqual(['', ''])
        const member = await join(engine, group, topic).generation()
        const producer = await newProducer()
        async function notesAfter(...offsets) {
          await producer.commit({ writes: [], consumed: { member, offsets } })
          await stable(group, [p0, p1])
          return other.committedNotes(group, [p1, p0])
        }
        const note = '[null,[1,2]] é'
        expect(await notesAfter({ ...p0, offset: 1 }, { ...p1, offset: 1, note })).toEqual([note, ''])
        expect(await notesAfter({ ...p0, offset: 1, note: 'same offset' })).toEqual([note, 'same offset'])
        expect(await notesAfter({ ...p1, offset: 2 })).toEqual(['', 'same offset'])
        expect(await other.committedNotes(unique('group'), [p0])).toEqual([''])
      })

      it('lets a member commit while it is revoked, and fences that generation afterwards', async () => {
        const { topic, group, p0 } = await newGroup()
        const producer = await newProducer()
        const whileRevoking = async (member) => {
          await aWhile()
          await producer.commit(consuming(member, p0, 1, ['a']))
        }
        const only = join(engine, group, topic, { whileRevoking })
        const first = await only.generation()
        only.member.rejoin()
        const second = await only.generation(2)
        expect(second.generation).toBeGreaterThan(first.generation)
        expect(only.revoked).toEqual([false])
        expect(String(only.candidates[0].userData)).toBe('after 1')
        await producer.send([write(p0, ['lost'])])
        await expect(producer.commit(consuming(first, p0, 2, ['lost']))).rejects.toBeInstanceOf(Fenced)
        await producer.close()
        expect(await stable(group, [p0])).toEqual([1])
        await (await newProducer()).commit(consuming(second, p0, 3, ['b']))
        expect(await values(p0)).toEqual(['a', 'b'])
      })

      it('keeps its place through a revocation that outlasts the session', async () => {
        const { topic, group, p0 } = await newGroup()
        const producer = await newProducer()
        let owned
        const whileRevoking = async (member) => {
          if (owned) return
          const rival = join(other, group, topic)
          await sleep(2400)
          owned = [...rival.partitions]
          await producer.commit(consuming(member, p0, 1, ['a']))
        }
        const slow = join(engine, group, topic, { sessionTimeoutMs: 2000, whileRevoking })
        await slow.generation()
        slow.member.rejoin()
        await slow.generation(2)
        expect(owned).toEqual([])
        expect(await stable(group, [p0])).toEqual([1])
      })

      it('gives each partition one owner, and hands over at once when a member leaves', async () => {
        const { topic, group, p0 } = await newGroup()
        // Longer than `eventually` waits, so only leaving can explain the handover.
        const first = join(engine, group, topic, { sessionTimeoutMs: 30_000 })
        await first.generation()
        const second = join(other, group, topic)
        await aWhile()
        await eventually(() => expect([...first.partitions, ...second.partitions].sort()).toEqual([0, 1]))
        const [last, revocations] = [first.generations.at(-1), first.revoked.length]
        await first.member.leave()
        await eventually(() => expect(second.partitions).toEqual([0, 1]))
        expect(first).toMatchObject({ revoked: { length: revocations }, failures: [] })
        await expect((await newProducer()).commit(consuming(last, p0, 1, ['lost']))).rejects.toBeInstanceOf(
          Fenced,
        )
        expect(await other.committedOffsets(group, [p0])).toEqual([undefined])
      })

      it('replaces a member that has the same instance id, and ends it', async () => {
        const { topic, group, p0 } = await newGroup()
        const earlier = join(engine, group, topic, { instanceId: 'same' })
        const replaced = await earlier.generation()
        const later = join(other, group, topic, { instanceId: 'same' })
        const current = await later.generation()
        expect(later.partitions).toEqual([0, 1])
        const producer = await newProducer()
        await expect(producer.commit(consuming(replaced, p0, 1, ['lost']))).rejects.toBeInstanceOf(Fenced)
        await producer.close()
        await eventually(() => expect(earlier.failures).toHaveLength(1))
        expectLasting(earlier.failures[0])
        await earlier.member.leave()
        await (await newProducer()).commit(consuming(later.current ?? current, p0, 2, ['a']))
        expect(await stable(group, [p0])).toEqual([2])
        expect(await values(p0)).toEqual(['a'])
      })
    })
  })
}
