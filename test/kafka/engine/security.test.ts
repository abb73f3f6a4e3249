import { join as joinPath } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, describe, expect, it } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { eventually, follow, join, unique, write } from '../../engines/contract.js'
import { freePorts, HOST, run, temporaryFolder } from '../../services/processes.js'
import { newProducer, newTopic, open, ownKafka, values } from './support.js'

const folder = await temporaryFolder('tls')
afterAll(() => folder.remove())
const keystore = joinPath(folder.path, 'broker.p12')
const keytool = (...args) =>
  run('keytool', [...args, '-keystore', keystore, '-storepass', 'secret', '-alias', 'a'])
await keytool('-genkeypair', '-keyalg', 'EC', '-dname', 'CN=broker', '-ext', `san=ip:${HOST}`)
const ssl = { ca: String(await keytool('-exportcert', '-rfc')) }

const [controller, secure, saslOnly, mutual] = (await freePorts(4)).map((port) => `${HOST}:${port}`)
const users =
  'org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="a" user_guest="g";'
const kafka = ownKafka({
  properties: ({ port }) => ({
    listeners: `PLAINTEXT://${HOST}:${port},CONTROLLER://${controller},SASL_SSL://${secure},SASL_PLAINTEXT://${saslOnly},SSL://${mutual}`,
    'listener.security.protocol.map':
      'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL',
    'controller.quorum.voters': `1@${controller}`,
    'ssl.keystore.location': keystore,
    'ssl.keystore.password': 'secret',
    'ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': users,
    'listener.name.sasl_plaintext.plain.sasl.jaas.config': users,
    'connections.max.reauth.ms': 2500,
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS;User:admin',
  }),
})
const sasl = { mechanism: 'plain', username: 'admin', password: 'a' }

describe('a secured broker', () => {
  it('is read and written over TLS and SASL, for longer than a SASL session lasts', async () => {
    const settings = { brokers: [secure], ssl, sasl: { ...sasl } }
    const engine = await open(settings)
    const at = await newTopic(engine)
    const reader = follow(engine, { ...at, offset: 0 })
    const member = await join(engine, unique('group'), at.topic).generation()
    const producer = await newProducer(engine)
    const texts = Array.from({ length: 12 }, (_, index) => String(index).padEnd(200_000, '.'))
    for (const [offset, text] of texts.entries()) {
      await producer.commit({
        writes: [write(at, [text])],
        consumed: { member, offsets: [{ ...at, offset }] },
      })
      await sleep(250)
    }
    await eventually(() => expect(reader.values).toEqual(texts))
    expect(await values(engine, at)).toEqual(texts)
    expect(structuredClone(settings).sasl).toEqual(sasl)
  })

  it.each([
    [
      'plaintext on a TLS port',
      () => ({ brokers: [secure], sasl }),
      /TLS.*set kafka\.ssl in weir\.config\.ts/,
    ],
    ['TLS on a plain port', () => ({ brokers: kafka.brokers, ssl }), /does not take TLS, remove kafka\.ssl/],
    ['an unknown CA', () => ({ brokers: [secure], ssl: true, sasl }), /unknown authority.*kafka\.ssl\.ca/],
    ['another host name', () => ({ brokers: [secure], ssl: { ...ssl, servername: 'b' } }), /another host/],
    [
      'a missing client certificate',
      () => ({ brokers: [mutual], ssl }),
      /client certificate.*kafka\.ssl\.cert/,
    ],
    ['missing SASL', () => ({ brokers: [saslOnly] }), /requires SASL: set kafka\.sasl/],
    ['needless SASL', () => ({ brokers: kafka.brokers, sasl }), /Cannot sign in.*takes SASL/],
    [
      'a wrong password',
      () => ({ brokers: [secure], ssl, sasl: { ...sasl, password: 'hunter2' } }),
      /^(?!.*hunter2).*Invalid username or password.*kafka\.sasl/,
    ],
    [
      'a wrong mechanism',
      () => ({ brokers: [saslOnly], sasl: { ...sasl, mechanism: 'scram-sha-512' } }),
      /does not support the requested SASL mechanism.*kafka\.sasl/,
    ],
  ])('explains %s', async (_, settings, message) => {
    await expect(open(settings())).rejects.toThrow(message)
  })

  it('names the ACL that is missing', async () => {
    const at = await newTopic(await open(kafka))
    const guest = await open({ brokers: [saslOnly], sasl: { ...sasl, username: 'guest', password: 'g' } })
    const [reader, member] = [follow(guest, { ...at, offset: 0 }), join(guest, 'team', at.topic)]
    const onTopic = new RegExp(`"${at.topic}".*permission is denied.*ACLs`)
    await expect(guest.describeTopics([at.topic])).rejects.toThrow(onTopic)
    await expect(guest.committedOffsets('team', [at])).rejects.toThrow(/group "team".*Read on the group/)
    await expect(guest.openProducer('mine')).rejects.toThrow(
      /"mine".*Write and Describe on the transactional id/,
    )
    await eventually(() => expect(String(reader.errors)).toMatch(onTopic))
    await eventually(() => expect(String(member.failures)).toContain('Read on the group'))
  })
})

describe('other refusals', () => {
  it('name a record that is too large, a bad topic name and a bad setting', async () => {
    const engine = await open(kafka)
    const at = await newTopic(engine, { 'max.message.bytes': '1000' })
    const commit = (await newProducer(engine)).commit({ writes: [write(at, ['x'.repeat(2000)])] })
    await expect(commit).rejects.toThrow(new RegExp(`${at.topic}.*too large.*max.message.bytes`))
    await expect(engine.createTopics([{ name: 'a b', partitions: 1 }])).rejects.toThrow(/"a b".*not allowed/)
    await expect(newTopic(engine, { 'retention.mss': '1' })).rejects.toThrow(/Unknown topic config.*mss/)
    await expect(engine.listOffsets([{ ...at, partition: 1 }], 'end')).rejects.toThrow('has no partition 1')
  })
})

describe("one broker with Kafka's default replication", () => {
  const single = ownKafka({
    properties: { 'offsets.topic.replication.factor': 3, 'transaction.state.log.replication.factor': 3 },
  })

  it('is told which settings to change', async () => {
    const engine = await open(single)
    const calls = [engine.openProducer('mine'), engine.committedOffsets('team', [await newTopic(engine)])]
    for (const error of await Promise.all(calls.map((call) => call.catch((error) => error)))) {
      expect(error).toBeInstanceOf(Outage)
      expect(error.message).toMatch(/offsets.topic.replication.factor.*transaction.state.log.* set to 1/)
    }
  })
})
