import type { Container } from 'inversify'
import type { KafkaConfig } from 'kafkajs'
import type { Duration } from '../base/options.js'

/** The default export of `weir.config.ts`. The environment and the command line override it. */
export interface Config {
  /** Resolves what jobs `inject`. The file is loaded once in each thread. */
  readonly container?: Container
  readonly kafka?: { readonly brokers?: readonly string[] } & Pick<KafkaConfig, 'clientId' | 'ssl' | 'sasl'>
  readonly registry?: {
    readonly url?: string
    readonly auth?: { readonly username: string; readonly password: string }
  }
  /** Worker threads. Default: one for each core, up to 8 and up to the number of partitions. */
  readonly threads?: number
  /** Megabytes of state that a process holds in memory. The rest stays on disk. Default: 512. */
  readonly memory?: number
  /** How long a silent runner keeps its partitions. Default: `'10s'`. */
  readonly sessionTimeout?: Duration
}

export function defineConfig(config: Config): Config {
  return config
}
