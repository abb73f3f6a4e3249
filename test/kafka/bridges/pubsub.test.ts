import { PubSub } from '@google-cloud/pubsub'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { startPubSub } from '../../services/pubsub.js'
import { bridgeProject, eventsOf, perKey, until } from './support.js'

let fake
beforeAll(async () => {
  fake = await startPubSub()
  for (const [name, value] of Object.entries(fake.env)) vi.stubEnv(name, value)
}, 600_000)
afterAll(() => fake.stop())

async function setUp(ordered) {
  const project = await bridgeProject(
    `export const take = mortal(fromPubSub({ name: '@@take', subscription: '@@sub', to: out }))
     export const send = sending(() => toPubSub({ topic: '@@topic', ordered: ${ordered}, body }))`,
    fake.env,
  )
  async function create() {
    const pubsub = new PubSub()
    onTestFinished(() => pubsub.close())
    const [topic] = await pubsub.createTopic(project.name('topic'))
    await topic.createSubscription(project.name('sub'), { enableMessageOrdering: ordered })
    return topic
  }
  return { ...project, create }
}

test('a round trip with both bridges killed delivers each event once, and each key in order', async () => {
  const t = await setUp(true)
  const [witness] = await (await t.create()).createSubscription(t.name('witness'))
  const events = eventsOf(30, 10)
  await t.publish('left', events)
  await t.killed('send', 'send:150')
  await t.drain('send')
  const sent = new Set()
  witness.on('message', (message) => sent.add(message.id))
  await until(() => sent.size).toBeGreaterThan(events.length)
  await witness.close()
  await t.killed('take', 'commit:2')
  await t.killed('take', 'acknowledge:1')
  const runner = t.serve('take')
  await until(async () => (await t.arrived()).length).toBeGreaterThanOrEqual(events.length)
  expect((await runner.stop()).code).toBe(0)
  expect(perKey(await t.arrived())).toEqual(perKey(events))
})

test('both bridges wait while Pub/Sub is away, and a missing subscription is explained', async () => {
  const t = await setUp(false)
  const events = eventsOf(50, 2)
  await t.publish('left', events)
  await fake.stop()
  const sender = t.serve('send')
  const taking = t.start(['run', t.name('take'), '--until-idle', '--threads', '1'])
  await until(() => sender.output.stderr).toMatch(/wait for their service.*does not serve/)
  await until(() => taking.output.stderr).toMatch(/takes nothing in for now.*does not serve/)
  await fake.restart()
  expect(await taking.done).toMatchObject({ code: 1, stderr: expect.stringMatching(/NOT_FOUND.*create it/) })
  await t.create()
  const taker = t.serve('take')
  const ids = (values) => values.map(({ event_id }) => event_id).sort()
  await until(async () => ids(await t.arrived())).toEqual(ids(events))
  expect((await taker.stop()).stderr).toMatch(/without message ordering/)
  expect((await sender.stop()).code).toBe(0)
  expect((await t.drain('take')).lines).toMatchObject([{ read: 0 }])
})
