import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { expect, it, onTestFinished, vi } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { Connection } from '../../../src/engines/kafka/network/connection.js'
import { eventually, follow, join, unique, write } from '../../engines/contract.js'
import { newProducer, newTopic, open } from '../engine/support.js'
import { PASSWORD, SESSION_MS, token } from './broker.js'

const SECRET = 'hunter2'

export function signingInScenarios({ kafka, at, ways, oauth, ssl, client, expired }) {
  it('renews sessions during long polls and transactions, and loses no connection', async () => {
    const ended = vi.spyOn(Connection.prototype, 'end')
    onTestFinished(() => ended.mockRestore())
    const texts = Array.from({ length: 8 }, (_, index) => String(index).padEnd(200_000, '.'))
    async function work(settings) {
      const engine = await open(settings)
      const to = await newTopic(engine)
      const reader = follow(engine, { ...to, offset: 0 })
      const member = join(engine, unique('group'), to.topic)
      const consumed = { member: await member.generation(), offsets: [{ ...to, offset: 1 }] }
      const producer = await newProducer(engine)
      // One transaction outlasts a session, and each of the others falls at another point of one.
      await producer.send([write(to, [texts[0]])])
      await sleep(SESSION_MS)
      for (const text of texts.slice(1)) {
        await producer.commit({ writes: [write(to, [text])], consumed })
        await sleep(400)
      }
      await eventually(() => expect(reader.values).toEqual(texts))
      expect(member).toMatchObject({ revoked: [], failures: [] })
    }
    await Promise.all(['PLAIN', 'SCRAM-SHA-256', 'OAUTHBEARER'].map((way) => work(ways[way])))
    const causes = ended.mock.calls.map(([cause]) => String(cause))
    expect(causes.filter((cause) => !cause.includes('has been closed'))).toEqual([])
    expect(structuredClone(ways.PLAIN).sasl.password).toBe(PASSWORD)
  })

  const FAULTS = [
    [() => Promise.reject(new TypeError(SECRET)), /oauthBearerProvider failed \(TypeError\)/],
    [() => new Promise(() => {}), /oauthBearerProvider gave no token within 4 s/],
    [async () => ({ value: token(-60) }), /refused the token .*\(invalid_token\)/],
  ]

  it('waits out a token provider that fails, hangs or gives an expired token', async () => {
    const direct = await open(kafka)
    async function outlast([fault, message]) {
      let [down, calls] = [false, 0]
      const engine = await open(oauth(() => (down ? (calls++, fault()) : { value: token() })))
      const to = await newTopic(direct)
      const reader = follow(engine, { ...to, offset: 0 })
      const member = join(engine, unique('group'), to.topic)
      await member.generation()
      down = true
      const since = Date.now()
      await sleep(SESSION_MS)
      const error = await eventually(async () => {
        const outcome = await engine.listTopics().catch((error) => error)
        return (expect(outcome).toBeInstanceOf(Outage), outcome)
      })
      expect(error.message).toMatch(message)
      await (await newProducer(direct)).commit({ writes: [write(to, ['a'])] })
      down = false
      expect(calls).toBeLessThanOrEqual((Date.now() - since) / 1000 + 1)
      await eventually(() => expect(reader.values).toEqual(['a']))
      await eventually(() => expect(member.current).toBeDefined())
      expect([...reader.errors, ...member.failures]).toEqual([])
    }
    await Promise.all(FAULTS.map(outlast))
  })

  const wrong = (way, change) => ({ ...ways[way], sasl: { ...ways[way].sasl, ...change } })
  const presenting = (pair) => ({ brokers: at.mutual, ssl: { ...ssl, ...pair } })
  const ownSignIn = () => ({ authenticate: () => Promise.reject(new Error(SECRET)) })
  const { sasl } = ways.PLAIN
  it.for([
    ['plaintext on a TLS port', () => ({ brokers: at.plain, sasl }), /TLS.*WEIR_SSL=true.*kafka\.ssl/],
    ['TLS on a plain port', () => ({ brokers: kafka.brokers, ssl }), /does not take TLS, remove kafka\.ssl/],
    ['an unknown CA', () => ({ brokers: at.tls, ssl: true }), /unknown authority.*WEIR_SSL_CA/],
    ['another host name', () => ({ brokers: at.tls, ssl: { ...ssl, servername: 'b' } }), /for another host/],
    ["the broker's expired certificate", () => ({ brokers: at.expired, ssl }), /its certificate has expired/],
    ['a missing client certificate', () => presenting({}), /client certificate.*WEIR_SSL_CERT/],
    ['an expired client certificate', () => presenting(expired.pair), /client certificate expired at 2/],
    [
      "another certificate's key",
      () => presenting({ ...client.pair, key: expired.pair.key }),
      /key cannot be used/,
    ],
    ['a key that is none', () => presenting({ ...client.pair, key: SECRET }), /key cannot be used/],
    [
      'a key of the wrong type',
      () => presenting({ key: { SECRET }, passphrase: [SECRET] }),
      /options of kafka\.ssl/,
    ],
    ['missing SASL', () => ({ brokers: at.bare }), /requires SASL: set kafka\.sasl/],
    ['needless SASL', () => ({ brokers: kafka.brokers, sasl }), /Cannot sign in.*takes SASL/],
    [
      'a wrong password',
      () => wrong('PLAIN', { password: SECRET }),
      /Invalid username or password.*_PASSWORD/,
    ],
    [
      'a wrong SCRAM password',
      () => wrong('SCRAM-SHA-256', { password: SECRET }),
      /invalid credentials.*_PASSWORD/,
    ],
    [
      'a wrong mechanism',
      () => wrong('PLAIN', { mechanism: 'scram-sha-512' }),
      /not support.*SASL mechanism/,
    ],
    ['a failing token provider', () => oauth(FAULTS[0][0]), FAULTS[0][1]],
    ['a token that is none', () => oauth(() => ({ value: SECRET })), /refused the token/],
    ['a token with no wrapping', () => oauth(() => SECRET), /must give \{ value \}/],
    [
      'a failing sign-in of its own',
      () => wrong('PLAIN', { authenticationProvider: ownSignIn }),
      /Provider failed/,
    ],
  ])('explains %s, and shows no secret', async ([, settings, message]) => {
    const error = await open(settings()).catch((error) => error)
    expect(error.message).toMatch(message)
    for (const secret of [SECRET, PASSWORD, 'PRIVATE KEY']) expect(inspect(error)).not.toContain(secret)
  })
}
