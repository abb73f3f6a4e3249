import { resolve } from 'node:path'
import { badOption, checkOptions, flag, parseDuration, wholeNumber, type Duration } from '../base/options.js'
import type { Config } from '../declarations/config.js'
import { checkKafka } from '../project/kafka-settings.js'
import { checkRegistry, mergeRegistry } from '../project/registry-settings.js'
import { loadConfig, loadSettings, registryVariables, type Settings } from '../project/settings.js'

/** Each setting overrides the environment and `weir.config.ts`. */
export interface ClientOptions extends Pick<Config, 'kafka' | 'registry'> {
  /** The folder that `WEIR_DATA` names, for the embedded engine. */
  readonly dataDir?: string
  /** Whether `publish` creates a topic that Kafka does not have. Default: false. */
  readonly createTopics?: boolean
  /** How long a call waits out an outage. Default: `'30s'`. */
  readonly timeout?: Duration
  /** Megabytes of rows that `get` keeps. Default: 128. */
  readonly memory?: number
}

export interface ClientSettings extends Settings {
  readonly createTopics: boolean
  readonly timeoutMs: number
}

export async function clientSettings(options: ClientOptions): Promise<ClientSettings> {
  checkOptions('createClient()', options, [
    'kafka',
    'registry',
    'dataDir',
    'createTopics',
    'timeout',
    'memory',
  ])
  const { kafka = {}, registry = {} } = options
  checkKafka(kafka)
  checkRegistry(registry)
  const createTopics = flag('createTopics', options.createTopics)
  const timeoutMs = parseDuration('timeout', options.timeout ?? '30s')
  if (timeoutMs === 0) throw badOption('timeout', 'above 0', options.timeout)
  const memoryBytes = wholeNumber('memory (in megabytes)', options.memory ?? 128) * 2 ** 20

  const base = await loadSettings(kafka)
  const url = registry.url ?? base.registry?.url
  // Settings leave out the config's credentials when neither it nor the environment has an address for them.
  const config = url && !base.registry ? await loadConfig() : base
  return {
    ...base,
    registry: mergeRegistry(config.registry, registryVariables(), registry),
    dataDir: resolve(options.dataDir ?? base.dataDir),
    memoryBytes,
    createTopics,
    timeoutMs,
  }
}
