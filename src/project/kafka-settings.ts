// No message here shows a value that may hold a secret.
import { readFileSync } from 'node:fs'
import { WeirError } from '../base/errors.js'
import { checkOptions } from '../base/options.js'
import { variable } from '../base/variables.js'
import type { Config } from '../declarations/config.js'
import { expect } from './config-errors.js'

type KafkaConfig = NonNullable<Config['kafka']>

const WITH_PASSWORD = ['plain', 'scram-sha-256', 'scram-sha-512']
const PEM_VARIABLES = { ca: 'WEIR_SSL_CA', cert: 'WEIR_SSL_CERT', key: 'WEIR_SSL_KEY' }

export function checkKafka(kafka: KafkaConfig): void {
  expect(isObject(kafka), 'kafka', "an object such as { brokers: ['localhost:9092'] }")
  checkOptions('kafka', kafka, ['brokers', 'clientId', 'ssl', 'sasl'])
  const { brokers = [], ssl, sasl } = kafka
  const listed = Array.isArray(brokers) && brokers.every((broker) => typeof broker === 'string')
  expect(listed, 'kafka.brokers', 'a list of host:port')
  expect(!ssl || ssl === true || isObject(ssl), 'kafka.ssl', 'true, false or an object such as { ca }')
  expect(!sasl || isObject(sasl), 'kafka.sasl', 'an object such as { mechanism, username, password }')
}

/** The config's `kafka` with the environment's TLS and SASL over it, and `overrides` over both. */
export function withSecurity(kafka: KafkaConfig = {}, overrides: KafkaConfig = {}): KafkaConfig {
  const ssl = 'ssl' in overrides ? overrides.ssl : sslOver(kafka.ssl)
  const sasl = 'sasl' in overrides ? overrides.sasl : saslOver(kafka.sasl, Boolean(ssl))
  if (sasl) checkSasl(sasl)
  return { ...kafka, ...overrides, ssl, sasl }
}

function sslOver(ssl: KafkaConfig['ssl']): KafkaConfig['ssl'] {
  const switched = variable('WEIR_SSL')?.toLowerCase()
  expect(/^(true|1|false|0|)$/.test(switched ?? ''), 'WEIR_SSL', 'true or false')
  if (switched === 'false' || switched === '0') return false
  const given = Object.entries(PEM_VARIABLES).filter(([, name]) => variable(name))
  if (given.length === 0) return ssl || Boolean(switched)
  const merged = {
    ...(ssl === true ? {} : ssl),
    ...Object.fromEntries(given.map(([option, name]) => [option, pemIn(name)])),
  }
  expect(!merged.cert === !merged.key, 'WEIR_SSL_CERT and WEIR_SSL_KEY', 'set together')
  return merged
}

function pemIn(name: string): string {
  const value = variable(name)!
  // An env file holds a value on one line.
  if (value.includes('-----BEGIN ')) return value.replace(/(\\r)?\\n/g, '\n')
  const expected = 'PEM text, which starts with -----BEGIN, or the path of a file that holds it'
  let text: string
  try {
    text = readFileSync(value, 'utf8')
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new WeirError(`Cannot read the file that ${name} names (${code}). It must be ${expected}.`)
  }
  expect(text.includes('-----BEGIN '), name, expected)
  return text
}

function saslOver(sasl: KafkaConfig['sasl'], encrypted: boolean): KafkaConfig['sasl'] {
  const given = ['mechanism', 'username', 'password']
    .map((option) => [option, variable(`WEIR_SASL_${option.toUpperCase()}`)] as const)
    .filter(([, value]) => value !== undefined)
  if (given.length === 0) return sasl
  // PLAIN sends the password as it is, so without TLS it has to be asked for.
  return { ...(encrypted && { mechanism: 'plain' }), ...sasl, ...Object.fromEntries(given) } as typeof sasl
}

function checkSasl(sasl: object): void {
  const { mechanism, username, password, oauthBearerProvider, authenticationProvider } = sasl as Record<
    string,
    unknown
  >
  const name = typeof mechanism === 'string' ? mechanism.toLowerCase() : ''
  if (name === 'aws' || (name && typeof authenticationProvider === 'function')) return
  if (name === 'oauthbearer') {
    const expected = 'a function in weir.config.ts that gives { value: token }'
    return expect(typeof oauthBearerProvider === 'function', 'kafka.sasl.oauthBearerProvider', expected)
  }
  const known = `${WITH_PASSWORD.join(', ')} or oauthbearer`
  expect(WITH_PASSWORD.includes(name), 'WEIR_SASL_MECHANISM (or kafka.sasl.mechanism)', known)
  for (const [option, value] of Object.entries({ username, password })) {
    const where = `WEIR_SASL_${option.toUpperCase()} (or kafka.sasl.${option})`
    expect(typeof value === 'string' && value !== '', where, `set, as text, for ${name}`)
  }
}

function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}
