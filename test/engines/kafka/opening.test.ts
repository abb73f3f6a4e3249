import dns from 'node:dns'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { Outage } from '../../../src/base/errors.js'
import { openKafkaEngine } from '../../../src/engines/kafka/index.js'
import { parseBrokers } from '../../../src/engines/kafka/settings.js'
import { freePorts } from '../../services/ports.js'

async function listening(onConnection?) {
  const server = createServer(onConnection).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return { brokers: [`127.0.0.1:${server.address().port}`] }
}

describe('the list of brokers', () => {
  it('is read as people write it', () => {
    expect(parseBrokers([' kafka-1.internal:9092 ', '[::1]:9093', 'SASL_SSL://b_2:1', ''])).toEqual([
      { host: 'kafka-1.internal', port: 9092 },
      { host: '::1', port: 9093 },
      { host: 'b_2', port: 1 },
    ])
  })

  it.each(['kafka', 'kafka:', 'kafka:0', 'kafka:70000', '::1:9092', ':9092', ''])('refuses "%s"', (entry) => {
    expect(() => parseBrokers([entry])).toThrow(/WEIR_BROKERS.*host:port/)
  })

  it('never repeats a password', () => {
    expect(() => parseBrokers(['me:hunter2@kafka:9092'])).toThrow(/^(?!.*hunter2).*WEIR_SASL_PASSWORD/)
  })
})

describe('opening the engine', () => {
  it('names a refused connection and an unknown host', async () => {
    const brokers = [`127.0.0.1:${(await freePorts(1))[0]}`]
    const unknown = Object.assign(new Error(), { code: 'ENOTFOUND', syscall: 'getaddrinfo' })
    const lookup = vi
      .spyOn(dns, 'lookup')
      .mockImplementation((_, __, done) => process.nextTick(done, unknown))
    onTestFinished(() => lookup.mockRestore())
    const errors = await Promise.all(
      [brokers, ['kafka.invalid:9092']].map((brokers) =>
        openKafkaEngine({ brokers }).catch((error) => error),
      ),
    )
    expect(errors).toEqual([expect.any(Outage), expect.any(Outage)])
    expect(errors[0].message).toMatch(new RegExp(`${brokers[0]}: the connection was refused.*WEIR_BROKERS`))
    expect(errors[1].message).toMatch(/kafka.invalid:9092: the host name is unknown.*WEIR_BROKERS/)
  })

  it('names a port that serves something else', async () => {
    const { brokers } = await listening((socket) => socket.on('error', () => {}).end('HTTP/1.1 400\r\n\r\n'))
    await expect(openKafkaEngine({ brokers })).rejects.toThrow(/not in the Kafka protocol.*WEIR_BROKERS/)
  })

  it('names a bad TLS option without its value', async () => {
    const { brokers } = await listening((socket) => socket.destroy())
    const opening = openKafkaEngine({ brokers, ssl: { key: 'k', passphrase: 271828 } })
    await expect(opening).rejects.toThrow(/^(?!.*271828).*options of kafka\.ssl/)
  })
})
