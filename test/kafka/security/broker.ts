import { pbkdf2Sync, randomBytes } from 'node:crypto'
import { afterAll, beforeAll, expect } from 'vitest'
import { Pool } from '../../../src/engines/kafka/network/pool.js'
import { parseBrokers } from '../../../src/engines/kafka/settings.js'
import { openKafkaEngine } from '../../../src/engines/kafka/index.js'
import { eventually } from '../../engines/contract.js'
import { freePorts } from '../../services/ports.js'
import { HOST, temporaryFolder } from '../../services/processes.js'
import { ownKafka } from '../engine/support.js'
import { makeAuthority } from './certificates.js'

export const PASSWORD = 'correct-horse,=battery'
export const SESSION_MS = 2500
/** Users with no rights but those that a test gives them. */
export const GUESTS = Array.from({ length: 24 }, (_, at) => `guest${at}`)

const LISTENERS = {
  tls: 'SSL',
  mutual: 'SSL',
  expired: 'SSL',
  plain: 'SASL_SSL',
  scram: 'SASL_SSL',
  oauth: 'SASL_SSL',
  bare: 'SASL_PLAINTEXT',
}

/** An unsigned JSON Web Token, which Kafka's default validator takes. */
export function token(seconds = 3600) {
  const now = Math.floor(Date.now() / 1000)
  const parts = [{ alg: 'none' }, { sub: 'admin', iat: now - 7200, exp: now + seconds }]
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`
}

/** One broker with the standard authorizer, short SASL sessions and a listener for each way to connect. */
export async function securedKafka() {
  const folder = await temporaryFolder('tls')
  afterAll(() => folder.remove())
  const { ca, caFile, issue } = await makeAuthority(folder.path)
  const [broker, client, expired] = await Promise.all([issue('broker'), issue('admin'), issue('expired', 0)])
  const [controller, ...addresses] = (await freePorts(8)).map((port) => `${HOST}:${port}`)
  const at = Object.fromEntries(Object.keys(LISTENERS).map((name, index) => [name, [addresses[index]]]))

  const login = (module, options = '') => `org.apache.kafka.common.security.${module} required ${options};`
  const users = ['admin', ...GUESTS].map((name) => `user_${name}="${PASSWORD}"`).join(' ')
  const each = (entry) => Object.keys(LISTENERS).map(entry).join()
  const kafka = ownKafka({
    properties: ({ port }) => ({
      listeners: `PLAINTEXT://${HOST}:${port},CONTROLLER://${controller},${each((name) => `${name}://${at[name]}`)}`,
      'listener.security.protocol.map': `PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,${each((name) => `${name}:${LISTENERS[name]}`)}`,
      'controller.quorum.voters': `1@${controller}`,
      'num.network.threads': 1,
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': broker.store,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': caFile,
      'listener.name.expired.ssl.keystore.location': expired.store,
      'listener.name.mutual.ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.plain.plain.sasl.jaas.config': login('plain.PlainLoginModule', users),
      'listener.name.bare.plain.sasl.jaas.config': login('plain.PlainLoginModule', users),
      'listener.name.scram.sasl.enabled.mechanisms': 'SCRAM-SHA-256,SCRAM-SHA-512',
      'listener.name.scram.scram-sha-256.sasl.jaas.config': login('scram.ScramLoginModule'),
      'listener.name.scram.scram-sha-512.sasl.jaas.config': login('scram.ScramLoginModule'),
      'listener.name.oauth.sasl.enabled.mechanisms': 'OAUTHBEARER',
      'listener.name.oauth.oauthbearer.sasl.jaas.config': login(
        'oauthbearer.OAuthBearerLoginModule',
        'unsecuredLoginStringClaim_sub="broker"',
      ),
      'connections.max.reauth.ms': SESSION_MS,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS;User:admin;User:CN=admin',
    }),
  })

  const ssl = { ca }
  const password = (mechanism) => ({ mechanism, username: 'admin', password: PASSWORD })
  const oauth = (oauthBearerProvider) => ({
    brokers: at.oauth,
    ssl,
    sasl: { mechanism: 'oauthbearer', oauthBearerProvider },
  })
  const ways = {
    TLS: { brokers: at.tls, ssl },
    'mutual TLS': { brokers: at.mutual, ssl: { ca, ...client.pair } },
    PLAIN: { brokers: at.plain, ssl, sasl: password('plain') },
    'SCRAM-SHA-256': { brokers: at.scram, ssl, sasl: password('scram-sha-256') },
    'SCRAM-SHA-512': { brokers: at.scram, ssl, sasl: password('scram-sha-512') },
    OAUTHBEARER: oauth(async () => ({ value: token() })),
  }
  beforeAll(async () => {
    for (const bits of [256, 512]) {
      await addScramUser(kafka, bits)
      await eventually(async () => (await openKafkaEngine(ways[`SCRAM-SHA-${bits}`])).close())
    }
  })
  return { kafka, at, ways, oauth, ssl, caFile, client, expired }
}

/** kafkajs lacks this request, and Kafka's tool for it takes seconds to start. */
async function addScramUser({ brokers }, bits) {
  const [salt, iterations] = [randomBytes(16), 4096]
  const salted = pbkdf2Sync(PASSWORD, salt, iterations, bits / 8, `sha${bits}`)
  const pool = new Pool({ brokers })
  const request = {
    name: 'AlterUserScramCredentials',
    key: 51,
    version: 0,
    write(out) {
      out
        .length(0)
        .length(1)
        .string('admin')
        .int8(bits / 256)
        .int32(iterations)
      for (const bytes of [salt, salted]) out.length(bytes.length).attach(bytes)
      out.noTags()
    },
    read: (reply) => reply.throttle().structs(() => [reply.string(), reply.int16(), reply.string()]),
  }
  const results = await pool
    .retry(() => pool.send(parseBrokers(brokers)[0], request))
    .finally(() => pool.close())
  expect(results).toEqual([['admin', 0, '']])
}
