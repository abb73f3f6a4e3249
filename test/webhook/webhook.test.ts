import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { mergeMap } from 'rxjs'
import { Webhook } from 'standardwebhooks'
import { describe, expect, test } from 'vitest'
import { testJob } from 'weir-streams/testing'
import { webhook } from 'weir-streams/webhook'
import { event, jobOf, left } from '../support/events.js'
import { receiver, SECRET } from './receiver.js'

const many = (length) => Array.from({ length }, (_, n) => event(`k${n}`, 1))
const ids = (requests) => requests.map(({ headers }) => headers['webhook-id'])
const sending = ({ url }, options = {}, before = []) =>
  testJob(jobOf(() => [...before, webhook({ url, secret: SECRET, ...options })]))

describe('the request', () => {
  test("has the event's id and value, and a signature for each secret that the standard's library takes", async () => {
    const next = `whsec_${Buffer.alloc(32, 7).toString('base64')}`
    const endpoint = await receiver()
    await (await sending(endpoint, { secret: [SECRET, next] })).send(left, event('a', 1, 'Zoë'))
    const [{ body, headers }] = endpoint.requests
    for (const secret of [SECRET, next])
      expect(new Webhook(secret).verify(body, headers)).toEqual(event('a', 1, 'Zoë'))
    expect(headers).toMatchObject({
      'webhook-id': 'a/1',
      'weir-topic': 'left',
      'content-type': 'application/json',
    })
  })

  test('a key or id stays text in its header', async () => {
    const key = 'ключ 100%.\r\nx-injected: yes'
    const endpoint = await receiver()
    await (await sending(endpoint)).send(left, event(key, 1))
    const [{ body, headers }] = endpoint.requests
    expect(decodeURIComponent(headers['weir-key'])).toBe(key)
    expect(decodeURIComponent(headers['webhook-id'])).toBe(`${key}/1`)
    expect(headers['webhook-id']).not.toContain('.')
    expect(headers).not.toHaveProperty('x-injected')
    expect(() => new Webhook(SECRET).verify(body, headers)).not.toThrow()
  })

  test('messages with no id, or from one event, get ids that differ and stay the same on a retry', async () => {
    const endpoint = await receiver(() => (endpoint.requests.length % 2 ? 500 : 200))
    const t = await sending(endpoint, {}, [mergeMap((message) => [message, { ...message }])])
    await t.send(left, [event('a', 1), { key: 'a' }])
    const sent = ids(endpoint.accepted())
    expect(new Set(sent).size).toBe(4)
    expect(ids(endpoint.requests)).toEqual(sent.flatMap((id) => [id, id]))
  })

  test('a body loses nothing that JSON has no form for, and undefined sends nothing', async () => {
    const endpoint = await receiver()
    const odd = { long: 2n ** 62n + 1n, at: new Date(0), bytes: Buffer.of(255), tags: new Set('a'), nan: NaN }
    const t = await sending(endpoint, { body: ({ key }) => (key === 'a' ? odd : undefined) })
    await t.send(left, [event('a', 1), event('b', 1)])
    expect(endpoint.requests.map(({ body }) => body)).toEqual([
      '{"long":4611686018427387905,"at":"1970-01-01T00:00:00.000Z","bytes":"/w==","tags":["a"],"nan":"NaN"}',
    ])
    expect(t.outputs).toHaveLength(2)
  })

  test('a token is asked for at each try, and a provider that fails only delays', async () => {
    let asked = 0
    const token = () => (++asked < 8 ? Promise.reject(new Error('no')) : `token-${asked}`)
    const endpoint = await receiver(({ headers }) => (headers.authorization === 'Bearer token-9' ? 200 : 401))
    const t = await testJob(jobOf(() => [webhook({ url: endpoint.url, token, retry: { attempts: 2 } })]))
    await t.send(left, event('a', 1))
    await t.advance('2m')
    expect(endpoint.requests.map(({ status }) => status)).toEqual([401, 200])
    expect(endpoint.requests[0].headers).not.toHaveProperty('webhook-signature')
  })
})

describe('the reply', () => {
  test('any 2xx is the ack, whatever becomes of its body', async () => {
    const chunk = Buffer.alloc(16_384)
    let written = 0
    const endless = (response) =>
      response.write(chunk, (error) => error || ((written += chunk.length), endless(response)))
    const endpoint = await receiver(({ key }, response) => {
      if (key === 'odd') return 299
      response.writeHead(202).write('x')
      if (key === 'endless') endless(response)
      if (key === 'cut') setTimeout(() => response.destroy(), 20)
    })
    const t = await sending(endpoint)
    await t.send(
      left,
      ['odd', 'endless', 'cut', 'stalled'].map((key) => event(key, 1)),
    )
    expect([endpoint.requests.length, t.outputs.length]).toEqual([4, 4])
    expect(written).toBeLessThan(2 ** 25)
  })

  test('a redirect is not followed, and no secret reaches the dead letter', async () => {
    const elsewhere = await receiver()
    const endpoint = await receiver(({ headers }, response) => {
      response.writeHead(307, { location: elsewhere.url }).end(JSON.stringify(headers))
    })
    const url = `${endpoint.url.replace('//', '//user:hidden@')}/hidden?key=hidden`
    const t = await sending({ url }, { headers: { 'x-key': 'hidden' }, retry: { attempts: 3 } })
    await t.send(left, event('a', 1))
    expect([endpoint.requests.length, elsewhere.requests.length]).toEqual([3, 0])
    expect(endpoint.requests[0]).toMatchObject({
      path: '/hook/hidden?key=hidden',
      headers: { authorization: `Basic ${btoa('user:hidden')}`, 'x-key': 'hidden' },
    })
    expect(t.deadLetters).toMatchObject([
      { reason: expect.stringMatching(/answered 307, and redirects are not/) },
    ])
    expect(inspect(t.deadLetters, { depth: 9 })).not.toMatch(/hidden|whsec|v1,/)
  })

  test('Retry-After on a 429 holds all calls back, and uses up no attempt', async () => {
    const endpoint = await receiver(
      (_, response) => void response.writeHead(429, { 'retry-after': '120' }).end(),
    )
    const t = await sending(endpoint, { retry: { attempts: 1 } })
    await t.send(left, event('a', 1))
    endpoint.answer = () => 200
    await t.send(left, event('b', 1))
    await t.advance('119s')
    expect(endpoint.requests).toHaveLength(1)
    await t.advance('2s')
    expect(ids(endpoint.accepted()).sort()).toEqual(['a/1', 'b/1'])
  })

  test('a message that is refused holds up only its key, in order, until its last try', async () => {
    const endpoint = await receiver(({ headers }) => (headers['webhook-id'] === 'a/2' ? 500 : 200))
    const t = await sending(endpoint, { retry: { attempts: 3 } })
    await t.send(left, [event('a', 1), event('a', 2), event('a', 3), event('b', 1)])
    expect(ids(endpoint.requests).filter((id) => id !== 'b/1')).toEqual(['a/1', 'a/2', 'a/2', 'a/2', 'a/3'])
    expect(t.deadLetters).toMatchObject([{ key: 'a', value: { version: 2 } }])
  })

  test('one that always times out is given up if others get through meanwhile', async () => {
    const endpoint = await receiver(({ key }) => (key === 'hangs' ? undefined : 200))
    const t = await sending(endpoint, { timeout: '200ms', retry: { attempts: 2, delay: '1s' } })
    await t.send(left, event('hangs', 1))
    for (let version = 1; version <= 30 && t.deadLetters.length === 0; version++) {
      await t.send(left, event('b', version))
      await t.advance('1s')
    }
    expect(t.deadLetters).toMatchObject([{ key: 'hangs', reason: expect.stringMatching(/within 200 ms/) }])
  })
})

test('the calls in flight shrink to what the endpoint takes, and grow back', async () => {
  let [open, capacity, most] = [0, 4, 0]
  const endpoint = await receiver(async () => {
    const status = ++open > capacity ? 503 : 200
    most = Math.max(most, open)
    await sleep(3)
    open--
    return status
  })
  const t = await sending(endpoint, { concurrency: 24 })
  await t.send(left, many(200))
  await t.advance('1m')
  expect(endpoint.accepted()).toHaveLength(200)
  expect(endpoint.requests.length).toBeLessThan(300)
  ;[capacity, most] = [Infinity, 0]
  await t.send(left, many(400))
  expect(most).toBeGreaterThan(8)
})

test.each([
  ['refuses connections', 3, (endpoint) => endpoint.stop()],
  ['hangs', 3, (endpoint) => (endpoint.answer = () => undefined)],
  ['cuts connections', 3, (endpoint) => (endpoint.answer = (_, response) => void response.destroy())],
  ['answers 502', 3, (endpoint) => (endpoint.answer = () => 502)],
  ['answers 500', 40, (endpoint) => (endpoint.answer = () => 500)],
  ['answers 404', 40, (endpoint) => (endpoint.answer = () => 404)],
])('an endpoint that %s gets everything once it is back', async (how, count, kill) => {
  const endpoint = await receiver()
  kill(endpoint)
  const t = await sending(endpoint, { timeout: how === 'hangs' ? '200ms' : '10s', retry: { attempts: 2 } })
  await t.send(left, many(count))
  await t.advance('3s')
  await t.restart()
  endpoint.answer = () => 200
  if (how === 'refuses connections') await endpoint.restart()
  await t.advance('1m')
  expect(t.deadLetters).toEqual([])
  expect(new Set(ids(endpoint.accepted())).size).toBe(count)
})

test.each([
  [{ secret: SECRET }, /url of webhook\(\) is empty or not set/],
  [{ url: 'example.com/hidden', secret: SECRET }, /not an http or https URL/],
  [{ url: 'https://example.com' }, /secret of webhook\(\) is empty or not set/],
  [{ url: 'https://example.com', secret: undefined, token: () => '' }, /secret of webhook\(\) is empty/],
  [{ url: 'https://example.com', secret: 'hidden words!' }, /not whsec_ followed by base64/],
  [{ url: 'https://example.com', token: 'hidden' }, /must be a function/],
  [{ url: 'https://a:hidden@example.com', token: () => '' }, /Give only one/],
  [{ url: 'https://example.com', secret: null, headers: { key: 'hidden\r\nb: c' } }, /"key" .* not allow/],
  [{ url: 'https://example.com', secret: null, headers: { 'Webhook-Id': 'a' } }, /Weir sets/],
  [{ url: 'https://example.com', secrets: 'hidden' }, /no option "secrets"/],
  ['https://example.com/hidden', /takes an object/],
])('mistake %# is named, and shows no secret', (options, message) => {
  expect(() => webhook(options)).toThrow(message)
  expect(() => webhook(options)).not.toThrow(/hidden/)
})
