import { expect, test } from 'vitest'
import { makeProject } from '../support/project.js'
import { startConsole } from './support.js'

const TOKEN = 'a-token-for-this-test'

test('it does not start without a sound token where one is needed', async () => {
  const { weir } = makeProject({ env: { WEIR_CONSOLE_TOKEN: '' } })
  const [open, proxied, short] = await Promise.all([
    weir(['console', '--port', '0', '--host', '0.0.0.0']),
    weir(['console', '--port', '0', '--allow-host', 'weir.example']),
    weir(['console', '--port', '0', '--token', 'hunter2']),
  ])
  for (const { code, stderr } of [open, proxied])
    expect([code, stderr]).toEqual([1, expect.stringContaining('needs a token')])
  expect(short).toMatchObject({ code: 1, stderr: expect.stringContaining('16 to 512') })
  expect(short.stderr).not.toContain('hunter2')
})

test('it takes only well-formed requests with its token, from its own page, under its own names', async () => {
  const served = await startConsole(makeProject(), ['--allow-host', 'Weir.Example'], {
    WEIR_CONSOLE_TOKEN: TOKEN,
  })
  const { host, origin } = new URL(served.url)
  expect(host).toMatch(/^127\.0\.0\.1:/)
  const status = async (headers, path = '/api/outline', body) =>
    (await served.send(path, { body, headers: { authorization: `Bearer ${TOKEN}`, ...headers } })).status

  for (const headers of [
    {},
    { host: 'localhost:1' },
    { host: '[::1]' },
    { host: 'weir.example' },
    { origin, 'sec-fetch-site': 'same-origin' },
  ])
    expect(await status(headers), JSON.stringify(headers)).toBe(200)
  for (const authorization of ['', `Bearer ${TOKEN}x`, TOKEN])
    expect(await status({ authorization })).toBe(401)
  expect(await status({ authorization: '' }, '/api/pause', '{}')).toBe(401)
  for (const name of ['other.example', '127.0.0.1.other.example', 'localhost.other.example'])
    for (const path of ['/', '/api/outline']) expect(await status({ host: name }, path), name).toBe(403)
  for (const headers of [
    { origin: 'http://other.example' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { 'sec-fetch-site': 'same-site' },
  ]) {
    expect(await status(headers), JSON.stringify(headers)).toBe(403)
    expect(await status(headers, '/api/pause', '{}'), JSON.stringify(headers)).toBe(403)
  }
  const followedLink = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }
  expect([await status(followedLink, '/jobs/order-status'), await status(followedLink)]).toEqual([200, 403])

  expect(await status({ 'content-type': 'text/plain' }, '/api/pause', '{}')).toBe(415)
  expect(await status({}, '/api/pause', JSON.stringify({ job: 'x'.repeat(20_000) }))).toBe(413)
  for (const body of ['{', 'null', '[]', '{"job":1}', '{}'])
    expect(await status({}, '/api/pause', body), body).toBe(400)
  for (const path of [
    '/api/pause?job=order-status',
    '/api/constructor',
    '/api/parked?job=order-status&skip=-1',
  ])
    expect(await status({}, path), path).toBe(400)
  expect(await status({}, '/assets/..%2Fapp.js')).toBe(404)

  const { headers } = await served.send('/')
  expect(headers).toMatchObject({ 'x-frame-options': 'DENY', 'cache-control': 'no-store' })
  expect(headers['content-security-policy']).toMatch(
    /default-src 'none'; .*script-src 'self'; .*frame-ancestors 'none'/,
  )
  const { code, stdout, stderr } = await served.stop()
  expect(code).toBe(0)
  expect(stdout + stderr).not.toContain(TOKEN)
})
