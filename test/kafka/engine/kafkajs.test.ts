// What src/engines/kafka/network/kafkajs.ts assumes of kafkajs's internals. SASL is in security.test.ts.
import { createHook } from 'node:async_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it, onTestFinished } from 'vitest'
import { Channel } from '../../../src/engines/kafka/network/kafkajs.js'
import { describeConfigs } from '../../../src/engines/kafka/requests/admin.js'
import { apiVersions } from '../../../src/engines/kafka/requests/api-versions.js'
import { metadata } from '../../../src/engines/kafka/requests/metadata.js'
import { parseBrokers } from '../../../src/engines/kafka/settings.js'
import { eventually, follow, join, unique, write } from '../../engines/contract.js'
import { newProducer, newTopic, open } from './support.js'

const brokers = process.env.WEIR_BROKERS.split(',')

async function connected() {
  const channel = new Channel(parseBrokers(brokers)[0], { brokers }, { heard() {}, ended() {} })
  onTestFinished(() => channel.destroy(new Error('done')))
  await channel.connect()
  await channel.authenticate((await channel.send(apiVersions)).versions)
  return channel
}

describe("kafkajs's internals", () => {
  it("carry Weir's requests and kafkajs's side by side, and leave error codes in the reply", async () => {
    const channel = await connected()
    const name = unique('missing')
    const replies = [channel.send(describeConfigs([name], ['retention.ms'])), channel.send(metadata([name]))]
    expect(await Promise.all(replies)).toMatchObject([
      { resources: [{ resourceName: name, errorCode: 3 }] },
      { topics: [{ name, code: 3 }] },
    ])
  })

  it('run no timer on an idle connection', async () => {
    await connected()
    const timers = new Set()
    let fired = 0
    const hook = createHook({
      init: (id, type) => type === 'Timeout' && timers.add(id),
      before: (id) => timers.has(id) && fired++,
    }).enable()
    await connected()
    fired = 0
    await sleep(400)
    hook.disable()
    expect(fired).toBe(1)
  })

  it('hold a request back for as long as a quota asks', async () => {
    const channel = await connected()
    await channel.send({ ...metadata([]), read: (reply) => void (reply.throttleMs = 100) })
    const until = channel.throttledUntil
    expect(until).toBeGreaterThan(0)
    await channel.send(metadata([]))
    expect(Date.now()).toBeGreaterThanOrEqual(until)
  })

  it('leave nothing that keeps the process alive once the engine is closed', async () => {
    const held = () => process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind)).length
    await sleep(200)
    const before = held()
    const engine = await open({ brokers })
    const at = await newTopic(engine)
    const reader = follow(engine, { ...at, offset: 0 })
    await join(engine, unique('group'), at.topic, { sessionTimeoutMs: 30_000 }).generation()
    await (await newProducer(engine)).send([write(at, ['a'])])
    await eventually(() => expect(reader.slices).toHaveLength(1))
    const connecting = engine.openProducer(unique('producer'))
    await engine.close()
    await expect(connecting).rejects.toThrow('has been closed')
    await sleep(200)
    expect(held()).toBeLessThanOrEqual(before)
  })
})
