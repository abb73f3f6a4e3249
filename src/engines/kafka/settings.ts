import type { KafkaConfig } from 'kafkajs'
import { WeirError } from '../../base/errors.js'

export interface KafkaSettings {
  brokers: string[]
  clientId?: string
  ssl?: KafkaConfig['ssl']
  sasl?: KafkaConfig['sasl']
}

export interface Address {
  readonly host: string
  readonly port: number
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`
}

/** Reads `host:port` and `[::1]:port`. Like Java's clients, it ignores a listener name such as `SSL://`. */
export function parseBrokers(brokers: readonly string[]): Address[] {
  const where = 'WEIR_BROKERS (or kafka.brokers)'
  const entries = brokers.map((entry) => entry.trim()).filter(Boolean)
  if (entries.length === 0) throw new WeirError(`${where} must be a list of host:port.`)
  // Before any is shown: a password may hold what separates them.
  if (entries.some((entry) => /[@=]/.test(entry)))
    throw new WeirError(
      `${where} takes no credentials or options. Set WEIR_SASL_USERNAME and WEIR_SASL_PASSWORD.`,
    )
  return entries.map((entry) => {
    const [, literal, name, digits] = /^(?:\w+:\/\/)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d+)$/.exec(entry) ?? []
    const host = literal ?? name
    const port = Number(digits)
    if (host && port >= 1 && port <= 65535) return { host, port }
    throw new WeirError(
      `${where} has "${entry}", which is not host:port. Write it as in localhost:9092,[::1]:9092.`,
    )
  })
}
