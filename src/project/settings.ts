import { resolve } from 'node:path'
import { WeirError } from '../base/errors.js'
import { badOption, checkOptions, parseDuration, wholeNumber } from '../base/options.js'
import { variable } from '../base/variables.js'
import type { Config, RegistryConfig } from '../declarations/config.js'
import { checkName } from '../declarations/topic.js'
import { withoutSecrets } from './config-errors.js'
import { configFile } from './folder.js'
import { formatAddress, parseBrokers } from '../engines/kafka/settings.js'
import { checkKafka, withSecurity } from './kafka-settings.js'
import { importFile, placeOf } from './modules.js'
import { checkRegistry, mergeRegistry } from './registry-settings.js'

export interface Settings {
  /** Undefined for the embedded engine. */
  readonly kafka: (Config['kafka'] & { readonly brokers: string[] }) | undefined
  readonly registry: (Config['registry'] & { readonly url: string }) | undefined
  readonly dataDir: string
  readonly region: string | undefined
  readonly container: Config['container']
  readonly threads: number | undefined
  readonly memoryBytes: number
  readonly sessionTimeoutMs: number
}

/** The settings of the project in the current folder: its config file, overridden by the environment, then by `kafka`. */
export async function loadSettings(kafka: Config['kafka'] = {}): Promise<Settings> {
  const config = await loadConfig()
  const brokers =
    kafka.brokers ??
    variable('WEIR_BROKERS')
      ?.split(/[\s,]+/)
      .filter(Boolean) ??
    config.kafka?.brokers
  const region = variable('WEIR_REGION')
  if (region !== undefined) checkName('The region', region, 50)
  return {
    kafka: brokers && {
      ...withSecurity(config.kafka, kafka),
      brokers: parseBrokers(brokers).map(formatAddress),
    },
    registry: mergeRegistry(config.registry, registryVariables()),
    dataDir: resolve(variable('WEIR_DATA') ?? '.weir'),
    region,
    container: config.container,
    threads: config.threads,
    memoryBytes: (config.memory ?? 512) * 2 ** 20,
    sessionTimeoutMs: parseDuration('sessionTimeout', config.sessionTimeout ?? '10s'),
  }
}

export function registryVariables(): RegistryConfig {
  return { url: variable('WEIR_REGISTRY'), token: variable('WEIR_REGISTRY_TOKEN') }
}

export async function loadConfig(): Promise<Config> {
  const file = configFile()
  if (!file) return {}
  const refusal = (path: string, error: unknown): WeirError => withoutSecrets(placeOf(path, error), error)
  const exported = await importFile(file, refusal)
  const config = (exported.default ?? exported) as Config
  try {
    checkConfig(config)
  } catch (error) {
    throw refusal(file, error)
  }
  return config
}

function checkConfig(config: Config): void {
  if (typeof config !== 'object') throw badOption('The default export', 'an object', typeof config)
  checkOptions('The config', config, [
    'container',
    'kafka',
    'registry',
    'threads',
    'memory',
    'sessionTimeout',
  ])
  checkKafka(config.kafka ?? {})
  checkRegistry(config.registry ?? {})
  wholeNumber('threads', config.threads ?? 1)
  wholeNumber('memory (in megabytes)', config.memory ?? 1)
  parseDuration('sessionTimeout', config.sessionTimeout ?? '10s')
  if (config.container && typeof config.container.getAsync !== 'function') {
    throw new WeirError("container must be inversify's Container.")
  }
}
