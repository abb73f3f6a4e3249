import { once } from 'node:events'
import { createServer } from 'node:http'
import { inspect } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { openConfluentRegistry } from '../../src/engines/confluent/registry.js'
import { avroText } from '../../src/ports/registry.js'
import { freePorts } from '../services/ports.js'

async function registryThat(handle, { scheme = 'http', timeoutMs = 5000 } = {}) {
  const server = createServer(handle).listen((await freePorts(1))[0], '127.0.0.1')
  await once(server, 'listening')
  const url = `${scheme}://me:s3%40cret@127.0.0.1:${server.address().port}/base/`
  const registry = openConfluentRegistry({ url, timeout: `${timeoutMs}ms` })
  onTestFinished(async () => {
    await registry.close()
    server.close()
  })
  return { registry, server }
}

const answer = (status, body) => (_, response) => response.writeHead(status).end(body)

async function expectFailure(registry, name, message) {
  const error = await registry.schemaById(1).catch((error) => error)
  expect(error.name).toBe(name)
  expect(error.message).toContain(message)
  expect(error.message).toContain('WEIR_REGISTRY')
  expect(inspect(error)).not.toContain('cret')
}

test.each([
  ['a 503', answer(503, '<html>'), 'Outage', 'HTTP 503'],
  ['a 429', answer(429), 'Outage', 'HTTP 429'],
  ['silence', () => {}, 'Outage', 'did not answer'],
  ['a body that never ends', (_, response) => response.write('{'), 'Outage', 'did not answer'],
  ['a reset', (request) => request.socket.destroy(), 'Outage', 'cannot be reached'],
  ['a 401', answer(401), 'WeirError', 'refused the credentials'],
  [
    'a plain 404',
    answer(404, '{"error_code":404,"message":"Not Found"}'),
    'WeirError',
    'does not answer like',
  ],
  ['a web page', answer(200, '<html>'), 'WeirError', 'does not answer like'],
])('%s is never blamed on the record', async (_, handle, name, message) => {
  const { registry } = await registryThat(handle, message === 'did not answer' ? { timeoutMs: 200 } : {})
  await expectFailure(registry, name, message)
})

test('a retry that runs out of time does not hide what the registry answered', async () => {
  let requests = 0
  const onlyOnce = (_, response) => requests++ === 0 && response.writeHead(429).end()
  const { registry } = await registryThat(onlyOnce, { timeoutMs: 2000 })
  await expectFailure(registry, 'Outage', 'HTTP 429')
  expect(requests).toBe(2)
})

test('a refused connection, or TLS to a plain port, is an outage', async () => {
  const { registry, server } = await registryThat(answer(200), { scheme: 'https' })
  await expectFailure(registry, 'Outage', 'does not speak TLS')
  await once(server.close(), 'close')
  await expectFailure(registry, 'Outage', 'ECONNREFUSED')
})

test(`sends the URL's credentials and path, and rides out one failure`, async () => {
  const seen = []
  const { registry } = await registryThat((request, response) => {
    seen.push([request.url, request.headers.authorization])
    response.writeHead(seen.length === 1 ? 500 : 200).end('{"id":7}')
  })
  expect(await registry.register('a/b', avroText('"int"'))).toBe(7)
  expect(seen[1]).toEqual(['/base/subjects/a%2Fb/versions', `Basic ${btoa('me:s3@cret')}`])
})

test.each(['localhost:8081', 'http://me:12/secret@127.0.0.1', 'http://me:se#cret@127.0.0.1'])(
  'the malformed URL %s is refused without being shown',
  (url) => {
    expect(() => openConfluentRegistry({ url })).toThrow(/^WEIR_REGISTRY must be a URL(?!.*cret)/)
  },
)
