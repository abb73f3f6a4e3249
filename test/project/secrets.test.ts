import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { clientSettings } from '../../src/client/client-settings.js'
import { withSecurity } from '../../src/project/kafka-settings.js'
import { loadSettings } from '../../src/project/settings.js'
import { makeProject } from '../support/project.js'

const PEM = '-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----'
const USER = { WEIR_SASL_USERNAME: 'me', WEIR_SASL_PASSWORD: 'hunter2' }
const setEnv = (env) => Object.entries(env).forEach(([name, value]) => vi.stubEnv(name, value))
afterEach(() => vi.unstubAllEnvs())

describe('TLS and SASL from the environment', () => {
  const sasl = { mechanism: 'plain', username: 'me', password: 'hunter2' }

  test('sign in with PLAIN over TLS by default', () => {
    setEnv({ ...USER, WEIR_SSL: '"TRUE"\r' })
    expect(withSecurity()).toEqual({ ssl: true, sasl })
  })

  test('override the config one option at a time', () => {
    const file = join(makeProject().dir, 'ca.pem')
    writeFileSync(file, PEM)
    setEnv({ WEIR_SASL_PASSWORD: 'new', WEIR_SSL_CA: file, WEIR_SSL_KEY: PEM.replaceAll('\n', '\\n') })
    expect(withSecurity({ ssl: { cert: 'mine', ca: 'old' }, sasl })).toEqual({
      ssl: { cert: 'mine', ca: PEM, key: PEM },
      sasl: { ...sasl, password: 'new' },
    })
    setEnv({ WEIR_SSL: 'false' })
    expect(withSecurity({ ssl: true, sasl }).ssl).toBe(false)
  })

  test("reach a client that names its own brokers, and yield to the client's options", async () => {
    setEnv({ ...USER, WEIR_SSL: '1', WEIR_BROKERS: '' })
    const kafka = { brokers: ['localhost:9092'] }
    expect((await clientSettings({ kafka })).kafka).toEqual({ ...kafka, ssl: true, sasl })
    const own = { ...kafka, ssl: false, sasl: { ...sasl, username: 'other' } }
    expect((await clientSettings({ kafka: own })).kafka).toEqual(own)
  })
})

describe('a mistake is named, and no secret is shown', () => {
  async function expectRefusal(env, files, message) {
    const before = process.cwd()
    process.chdir(makeProject({ files }).dir)
    onTestFinished(() => process.chdir(before))
    setEnv({ WEIR_BROKERS: 'localhost:9092', ...env })
    const error = await loadSettings().catch((error) => error)
    expect(error.message).toMatch(message)
    expect(inspect(error)).not.toMatch(/hunter2|12345678/)
  }

  test.for([
    [USER, /WEIR_SASL_MECHANISM .* must be plain, scram/],
    [{ ...USER, WEIR_SASL_MECHANISM: 'hunter2' }, /WEIR_SASL_MECHANISM/],
    [{ WEIR_SASL_MECHANISM: 'oauthbearer' }, /oauthBearerProvider must be a function/],
    [{ WEIR_SSL: 'true', WEIR_SASL_USERNAME: 'hunter2' }, /WEIR_SASL_PASSWORD .* must be set/],
    [{ WEIR_SSL: 'hunter2' }, /WEIR_SSL must be true or false/],
    [{ WEIR_SSL_KEY: 'hunter2' }, /file that WEIR_SSL_KEY names \(ENOENT\)/],
    [{ WEIR_SSL_KEY: PEM }, /must be set together/],
    [{ WEIR_SSL_CA: 'package.json' }, /WEIR_SSL_CA must be PEM text/],
    [{ WEIR_BROKERS: 'me:hunter2,x@localhost:9092' }, /takes no credentials/],
    [{ WEIR_BROKERS: 'localhost:9092?password=hunter2' }, /takes no credentials/],
  ])('in the environment: %j', ([env, message]) => expectRefusal(env, {}, message))

  const signingIn = (password) => `export default {
    kafka: { sasl: { mechanism: 'scram-sha-256', username: 'me', password: ${password} } } }`
  test.for([
    ['ts', signingIn(`'hunter2`), /^weir.config.ts:2: Syntax error/],
    ['js', signingIn(`'a' hunter2`), /^weir.config.js:2: Syntax error/],
    ['cjs', `module.exports = { kafka: 'a' hunter2 }`, /^weir.config.cjs.*Syntax error/],
    ['ts', signingIn('hunter2'), /^weir.config.ts:2: A name is not defined/],
    ['ts', signingIn(`JSON.parse('hunter2')`), /^weir.config.ts:2: Syntax error/],
    ['ts', signingIn(`new URL('hunter2')`), /Invalid URL/],
    ['ts', signingIn('Buffer.from(12345678)'), /must be of type string/],
    ['ts', signingIn('12345678'), /kafka.sasl.password\) must be set, as text/],
    ['ts', `import fs from 'node:fs'\nfs.readFileSync(${JSON.stringify(PEM)})`, /where its path belongs/],
    ['ts', `import fs from 'node:fs'\nfs.readFileSync('ca.pem')`, /ENOENT.*ca\.pem/],
    ['ts', `export default 'hunter2'`, /default export must be an object/],
    ['ts', `export default { kafka: 'me:hunter2@localhost' }`, /kafka must be an object/],
    ['ts', `export default { kafka: { brokers: 'me:hunter2@localhost' } }`, /brokers must be a list/],
    ['ts', `export default { kafka: { sasl: 'hunter2' } }`, /sasl must be an object/],
    ['ts', `export default { kafka: { ssl: 'hunter2' } }`, /ssl must be true, false or/],
    ['ts', `export default { container: { password: 'hunter2' } }`, /container must be/],
  ])('in weir.config.%s: %j', ([ending, text, message]) =>
    expectRefusal({}, { [`weir.config.${ending}`]: text }, message),
  )
})
