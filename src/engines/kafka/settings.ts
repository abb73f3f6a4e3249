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
  const entries = brokers.map((entry) => entry.trim()).filter(Boolean)
  if (entries.length === 0) throw new WeirError('No Kafka broker is named. Set WEIR_BROKERS to host:port.')
  return entries.map((entry) => {
    if (entry.includes('@')) {
      throw new WeirError('WEIR_BROKERS takes no credentials. Set them as kafka.sasl in weir.config.ts.')
    }
    const [, literal, name, digits] = /^(?:\w+:\/\/)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d+)$/.exec(entry) ?? []
    const host = literal ?? name
    const port = Number(digits)
    if (host && port >= 1 && port <= 65535) return { host, port }
    throw new WeirError(
      `"${entry}" in WEIR_BROKERS is not a broker's address. Write host:port, as in localhost:9092 or [::1]:9092.`,
    )
  })
}
