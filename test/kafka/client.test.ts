import { expect, test } from 'vitest'
import { clientScenarios, setUp } from '../client/scenarios.js'
import { API, startProxy } from './engine/proxy.js'

clientScenarios(true)

async function behindProxy(options) {
  const proxy = await startProxy(process.env.WEIR_BROKERS.split(',')[0])
  const world = await setUp(true, { kafka: { brokers: proxy.brokers }, ...options })
  const publish = (text) => world.weir.publish(world.notes, { key: 'k', text })
  await publish('first')
  return { ...world, proxy, publish }
}

test.each(['reply', 'request'])(
  'a commit whose every %s is lost is settled, and written once',
  async (lost) => {
    const { proxy, publish, texts } = await behindProxy()
    const opened = () => proxy.requests.filter(({ key }) => key === 22).length
    const before = opened()
    proxy[lost] = (key, frame, link) => key === API.endTxn && opened() === before && link.cut()
    await Promise.all([publish('a'), publish('b')])
    await publish('c')
    expect(opened()).toBeGreaterThan(before)
    expect(await texts()).toEqual(['first', 'a', 'b', 'c'])
  },
)

test('an outage rejects calls with what became of them, and the client recovers', async () => {
  const { proxy, publish, texts } = await behindProxy({ timeout: '1s' })
  const down = (key, frame, link) => link.cut()
  proxy.request = down
  await expect(publish('lost')).rejects.toThrow('Nothing of this call was published')
  proxy.request = undefined
  await publish('second')

  proxy.reply = (key, frame, link) => key === API.endTxn && (proxy.request = down) && link.cut()
  await expect(publish('doubtful')).rejects.toMatchObject({ name: 'UnknownOutcome' })
  proxy.request = proxy.reply = undefined
  await publish('last')
  expect(await texts()).toEqual(['first', 'second', 'doubtful', 'last'])
})

test('an idle client hangs up, and connects again', async () => {
  const { proxy, publish, texts } = await behindProxy()
  await new Promise((resolve) => setTimeout(resolve, 5500))
  proxy.requests.length = 0
  await publish('later')
  expect(proxy.requests[0].key).toBe(18)
  expect(await texts()).toEqual(['first', 'later'])
})
