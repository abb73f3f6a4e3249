import type { ConnectionOptions } from 'node:tls'
import type { Container } from 'inversify'
import type { KafkaConfig } from 'kafkajs'
import type { Duration } from '../base/options.js'

/** The default export of `weir.config.ts`. The environment and the command line override it. */
export interface Config {
  /** Resolves what jobs `inject`. The file is loaded once in each thread. */
  readonly container?: Container
  readonly kafka?: { readonly brokers?: readonly string[] } & Pick<KafkaConfig, 'clientId' | 'ssl' | 'sasl'>
  readonly registry?: RegistryConfig
  /** Worker threads. Default: one for each core, up to 8 and up to the number of partitions. */
  readonly threads?: number
  /** Megabytes of state that a process holds in memory. The rest stays on disk. Default: 512. */
  readonly memory?: number
  /** How long a silent runner keeps its partitions. Default: `'10s'`. */
  readonly sessionTimeout?: Duration
}

export interface RegistryConfig {
  readonly url?: string | undefined
  readonly auth?: { readonly username: string; readonly password: string } | undefined
  /** A bearer token. A function is called for the first request, and again when the registry refuses its token. */
  readonly token?: string | (() => string | Promise<string>) | undefined
  /** Node's TLS options, such as `ca`, `cert` and `key`. They hold the files' contents. */
  readonly ssl?: ConnectionOptions | undefined
  /** For one request with its retries. Default: `'5s'`. */
  readonly timeout?: Duration | undefined
}

export function defineConfig(config: Config): Config {
  return config
}
