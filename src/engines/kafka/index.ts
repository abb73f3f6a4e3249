import type { KafkaConfig } from 'kafkajs'
import { WeirError } from '../../base/errors.js'
import type { Engine } from '../../ports/engine.js'

export interface KafkaSettings {
  brokers: string[]
  clientId?: string
  ssl?: KafkaConfig['ssl']
  sasl?: KafkaConfig['sasl']
}

export function openKafkaEngine(settings: KafkaSettings): Promise<Engine> {
  return Promise.reject(new WeirError(`The engine for ${settings.brokers.join(', ')} is not written yet.`))
}
