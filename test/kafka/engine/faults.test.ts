import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { log } from '../../../src/base/log.js'
import { eventually, follow, join, unique, write } from '../../engines/contract.js'
import { API, onNth, startProxy } from './proxy.js'
import { newProducer, newTopic, open, ownKafka, values } from './support.js'

const texts = Array.from({ length: 400 }, (_, index) => String(index).padEnd(100, '.'))

async function behindProxy(kafka) {
  const proxy = await startProxy(kafka.brokers[0])
  const [direct, engine] = await Promise.all([open(kafka), open(proxy)])
  return { proxy, direct, engine, at: await newTopic(direct) }
}

const current = ownKafka()
const older = ownKafka({ version: '3.9.2' })

describe.each([
  ['transactions v2', current, ['0 v12', '26 v5', '28 v5']],
  ['the older protocol', older, ['0 v9', '24 v3', '25 v3', '26 v3', '28 v3']],
])('writing with %s', (_, kafka, expected) => {
  it('uses the requests of that protocol only', async () => {
    const { proxy, direct, engine, at } = await behindProxy(kafka)
    const member = await join(direct, unique('group'), at.topic).generation()
    const consumed = { member, offsets: [{ ...at, offset: 1 }] }
    await (await newProducer(engine)).commit({ writes: [write(at, ['a'])], consumed })
    const sent = proxy.requests.filter(({ key }) => key === API.produce || key >= 24)
    expect([...new Set(sent.map(({ key, version }) => `${key} v${version}`))].sort()).toEqual(expected)
  })

  it.each(['request', 'reply'])('loses and repeats nothing when a Produce %s is cut off', async (side) => {
    const { proxy, direct, engine, at } = await behindProxy(kafka)
    proxy[side] = onNth(4, API.produce, (link) => link.cut())
    const writes = [write(at, texts.slice(0, 300), 2000), write(at, texts.slice(300), 2000)]
    expect(await (await newProducer(engine)).commit({ writes })).toEqual([300, 400])
    expect(proxy[side].fired).toBe(true)
    expect(await values(direct, at)).toEqual(texts)
  })

  it('learns the outcome of a commit whose reply is dropped, and goes on', async () => {
    const { proxy, direct, engine, at } = await behindProxy(kafka)
    const producer = await newProducer(engine)
    proxy.reply = onNth(1, API.endTxn, (link) => link.cut())
    for (const text of ['a', 'b']) await producer.commit({ writes: [write(at, [text])] })
    expect(proxy.reply.fired).toBe(true)
    expect(await values(direct, at)).toEqual(['a', 'b'])
  })

  it('keeps a delayed commit from landing on the next transaction', async () => {
    const { proxy, direct, engine, at } = await behindProxy(kafka)
    const producer = await newProducer(engine)
    let release
    proxy.request = onNth(1, API.endTxn, ({ upstream, cut }, frame) => {
      release = () => (upstream.write(frame), once(upstream, 'data'))
      return cut()
    })
    await producer.commit({ writes: [write(at, ['a'])] })
    await producer.send([write(at, ['lost'])])
    await release()
    await producer.close()
    expect(await values(direct, at)).toEqual(['a'])
  })

  it('neither aborts nor says Fenced when a commit may have landed', async () => {
    const { proxy, direct, engine, at } = await behindProxy(kafka)
    const id = unique('producer')
    const producer = await engine.openProducer(id)
    let replaced = false
    proxy.reply = onNth(1, API.endTxn, (link) => {
      proxy.request = (key, _, link) => !replaced && link.cut()
      // Twice, since a broker takes the epoch before the present one for a repeat.
      void direct
        .openProducer(id)
        .then(() => direct.openProducer(id))
        .then(() => (replaced = true))
      return link.cut()
    })
    await expect(producer.commit({ writes: [write(at, ['a'])] })).rejects.toBeInstanceOf(Outage)
    const before = proxy.requests.length
    await producer.close()
    expect(proxy.requests.slice(before)).toEqual([])
    expect(await values(direct, at)).toEqual(['a'])
  })

  it('holds stable offsets back while a transaction is open, until told to stop', async () => {
    const { proxy, direct, engine, at } = await behindProxy(kafka)
    const group = unique('group')
    const member = await join(direct, group, at.topic).generation()
    let release
    proxy.request = onNth(1, API.endTxn, (link, frame) => (release = () => link.upstream.write(frame)))
    const consumed = { member, offsets: [{ ...at, offset: 9 }] }
    const commit = (await newProducer(engine)).commit({ writes: [], consumed })
    await eventually(() => expect(release).toBeDefined())
    const stable = direct.committedOffsets(group, [at], { stable: true })
    const impatient = direct.committedOffsets(group, [at], { stable: true, signal: AbortSignal.timeout(200) })
    await expect(impatient).rejects.toMatchObject({ name: 'TimeoutError' })
    expect(await direct.committedOffsets(group, [at])).toEqual([undefined])
    release()
    expect(await Promise.all([stable, commit])).toEqual([[9], []])
  })
})

describe('reading and membership', () => {
  async function filled() {
    const setup = await behindProxy(current)
    await (await newProducer(setup.direct)).commit({ writes: [write(setup.at, texts)] })
    return setup
  }
  const withRecords = (hook) => (key, frame, link) => frame.includes(texts[0]) && hook(key, frame, link)

  it('goes on after a connection is cut in the middle of a reply', async () => {
    const { proxy, engine, at } = await filled()
    const cut = onNth(1, API.fetch, ({ client }, frame) => client.end(frame.subarray(0, 20_000)))
    proxy.reply = withRecords(cut)
    const reader = follow(engine, { ...at, offset: 0 })
    await eventually(() => expect(reader.values).toEqual(texts))
    expect(cut.fired).toBe(true)
  })

  it('stops at a flipped byte', async () => {
    const { proxy, engine, at } = await filled()
    proxy.reply = withRecords((_, frame) => void (frame[frame.indexOf(texts[200])] ^= 1))
    const reader = follow(engine, { ...at, offset: 0 })
    await eventually(() => expect(String(reader.errors)).toMatch(/offset 0 of .*corrupt/))
    expect(reader.values).toEqual([])
  })

  it('rides out a long outage with one warning each, and counts the membership as lost', async () => {
    const { proxy, direct, engine, at } = await behindProxy(current)
    const warn = vi.spyOn(log, 'warn').mockImplementation(() => {})
    const info = vi.spyOn(log, 'info').mockImplementation(() => {})
    onTestFinished(() => vi.restoreAllMocks())
    const readers = [0, 0].map((offset) => follow(engine, { ...at, offset }))
    const member = join(engine, unique('group'), at.topic, { sessionTimeoutMs: 1500 })
    await member.generation()
    proxy.request = (key, frame, link) => link.cut()
    proxy.cutAll()
    await (await newProducer(direct)).commit({ writes: [write(at, ['a'])] })
    await eventually(() => expect(warn).toHaveBeenCalledTimes(2))
    await sleep(600)
    proxy.request = undefined
    await member.generation(2)
    await eventually(() => expect(readers.map(({ values }) => values)).toEqual([['a'], ['a']]))
    expect(member).toMatchObject({ revoked: [true], failures: [] })
    expect(warn.mock.calls.flat().sort()).toEqual([
      expect.stringMatching(/^Membership of group/),
      expect.stringMatching(/^Reading from Kafka/),
    ])
    expect(info).toHaveBeenCalledTimes(2)
  })

  it('serves new and tailing partitions while a long poll is parked', async () => {
    const { proxy, direct, engine, at } = await filled()
    const idle = await newTopic(direct)
    follow(engine, { ...idle, offset: 0 })
    proxy.request = onNth(2, API.fetch, () => true)
    await eventually(() => expect(proxy.request.fired).toBe(true))
    const connections = () => proxy.requests.filter(({ key }) => key === 18).length
    const before = connections()
    const reader = follow(engine, { ...at, offset: 0 })
    await eventually(() => expect(reader.values).toEqual(texts))
    await (await newProducer(direct)).commit({ writes: [write(at, ['a'])] })
    await eventually(() => expect(reader.values).toEqual([...texts, 'a']))
    // The parked poll was not given up and replaced.
    expect(connections()).toBe(before)
  })

  it('opens although the first broker named is silent', async () => {
    const { proxy, direct } = await behindProxy(current)
    proxy.request = () => true
    const engine = await open({ brokers: [...proxy.brokers, ...current.brokers] })
    expect(engine.clusterId).toBe(direct.clusterId)
  })
})
