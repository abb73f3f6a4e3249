import { once } from 'node:events'
import { createServer } from 'node:http'
import { inspect } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { clientSettings } from '../../src/client/client-settings.js'
import { openConfluentRegistry } from '../../src/engines/confluent/registry.js'
import { avroText } from '../../src/ports/registry.js'

async function registryThat(answer, settings = {}) {
  const server = createServer((request, response) => {
    const [status, body = { schema: '"int"' }] = answer(request)
    response.writeHead(status).end(JSON.stringify(body))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return openConfluentRegistry({ url: `http://127.0.0.1:${server.address().port}`, ...settings })
}

const admits = (header) => (request) => [request.headers.authorization === header() ? 200 : 401]
const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  )

test.each([
  [{ token: 'Bearer s3cret\r\n' }, 'Bearer s3cret'],
  [{ auth: { username: 'me', password: 'pä€:' } }, `Basic ${Buffer.from('me:pä€:').toString('base64')}`],
])('signs in with %j', async (settings, header) => {
  const registry = await registryThat(
    admits(() => header),
    settings,
  )
  expect(await registry.schemaById(1)).toEqual(avroText('"int"'))
})

test("a write that loses a race for a new subject is made again, as the winner's may have failed", async () => {
  let losses = 5
  const registry = await registryThat(({ url }) => {
    if (url !== '/subjects/s/versions') return [404, { error_code: 40401 }]
    return losses-- > 0 ? [409, { message: 'It already exists.' }] : [200, { id: 7 }]
  })
  expect(await registry.register('s', avroText('"int"'))).toBe(7)
})

test('asks a provider once, and again when its token has expired', async () => {
  let valid = 'one'
  const token = vi.fn(async () => valid)
  const registry = await registryThat(
    admits(() => `Bearer ${valid}`),
    { token },
  )
  await Promise.all([registry.schemaById(1), registry.schemaById(2)])
  valid = 'two'
  expect(await registry.schemaById(3)).toEqual(avroText('"int"'))
  expect(token).toHaveBeenCalledTimes(2)
})

test.each([
  ['s3cret', 'may have expired'],
  [() => Promise.reject(new TypeError('s3cret')), 'function failed (TypeError)'],
  [() => new Promise(() => {}), 'function did not answer'],
  [() => 's3cret\nx: y', 'no spaces or line breaks'],
])('a token that does not work is an outage, and is not shown: %#', async (token, message) => {
  const registry = await registryThat(() => [401], {
    token,
    timeout: message.includes('answer') ? '50ms' : '5s',
  })
  const error = await failure(registry.schemaById(1))
  expect(error).toMatchObject({ name: 'Outage', message: expect.stringContaining(message) })
  expect(inspect(error)).not.toContain('s3cret')
})

test('an answer that quotes the token is shown without it', async () => {
  const quote = ({ headers }) => [422, { message: `bad ${headers.authorization}` }]
  const registry = await registryThat(quote, { token: 's3cret' })
  expect((await failure(registry.schemaById(1))).message).toMatch(/bad Bearer …$/)
})

test('follows references that go in a circle once, and refuses endless ones', async () => {
  const linked =
    (next) =>
    ({ url }) => {
      const version = next(Number(/(\d+)(\?|$)/.exec(url)[1]))
      return [200, { schema: '"int"', references: [{ name: 'N', subject: 's', version }] }]
    }
  const circle = await registryThat(linked((version) => (version % 2) + 1))
  expect((await circle.schemaById(2)).references.map(({ version }) => version)).toEqual([2, 1])
  const endless = await registryThat(linked((version) => version + 1))
  expect(await failure(endless.schemaById(1))).toMatchObject({ name: 'SchemaMismatch' })
})

test('takes values as an env file leaves them, and lets options override them', async () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('WEIR_BROKERS', '"a:1, b:2"\r')
  vi.stubEnv('WEIR_REGISTRY', "'https://host' \r")
  vi.stubEnv('WEIR_REGISTRY_TOKEN', '"t"\r')
  vi.stubEnv('WEIR_REGION', '""\r')
  expect(await clientSettings({})).toMatchObject({
    kafka: { brokers: ['a:1', 'b:2'] },
    registry: { url: 'https://host', token: 't' },
    region: undefined,
  })
  const auth = { username: 'me', password: 'p' }
  expect((await clientSettings({ registry: { auth } })).registry).toEqual({ url: 'https://host', auth })
})

test.each([
  'https://me:s3cret@host',
  { auth: 'me:s3cret' },
  { token: ['s3cret'] },
  { ssl: 's3cret' },
  { token: 's3cret', auth: { username: 'me', password: 's3cret' } },
])('refuses the settings %j without showing them', async (registry) => {
  expect((await failure(clientSettings({ registry }))).message).toMatch(/^registry(?!.*s3cret)/)
})
