import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { WeirError } from '../base/errors.js'
import { badOption, checkOptions, parseDuration, wholeNumber } from '../base/options.js'
import type { Config, RegistryConfig } from '../declarations/config.js'
import { checkName } from '../declarations/topic.js'
import { errorIn, importFile } from './modules.js'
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

const CONFIG_FILES = ['ts', 'mts', 'js', 'mjs', 'cjs'].map((extension) => `weir.config.${extension}`)

/** The settings of the project in the current folder: its config file, overridden by the environment. */
export async function loadSettings(): Promise<Settings> {
  const config = await loadConfig()
  const brokers =
    variable('WEIR_BROKERS')
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? config.kafka?.brokers
  const region = variable('WEIR_REGION')
  if (region !== undefined) checkName('The region', region, 50)
  return {
    kafka: brokers && { ...config.kafka, brokers: checkedBrokers(brokers) },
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

/** Docker's env files and Windows' `set` leave quotes in a value, and a file from Windows leaves a CR. */
export function variable(name: string): string | undefined {
  return (
    process.env[name]
      ?.trim()
      .replace(/^(["'])(.*)\1$/s, '$2')
      .trim() || undefined
  )
}

export async function loadConfig(): Promise<Config> {
  const file = CONFIG_FILES.find((name) => existsSync(name))
  if (!file) return {}
  const exported = await importFile(resolve(file))
  const config = (exported.default ?? exported) as Config
  try {
    checkConfig(config)
  } catch (error) {
    throw errorIn(file, error)
  }
  return config
}

function checkConfig(config: Config): void {
  checkOptions('The config', config, [
    'container',
    'kafka',
    'registry',
    'threads',
    'memory',
    'sessionTimeout',
  ])
  checkOptions('kafka', config.kafka ?? {}, ['brokers', 'clientId', 'ssl', 'sasl'])
  checkRegistry(config.registry ?? {})
  wholeNumber('threads', config.threads ?? 1)
  wholeNumber('memory (in megabytes)', config.memory ?? 1)
  parseDuration('sessionTimeout', config.sessionTimeout ?? '10s')
  if (config.container && typeof config.container.getAsync !== 'function') {
    throw badOption('container', "inversify's Container", config.container)
  }
}

function checkedBrokers(brokers: readonly string[]): string[] {
  const where = 'WEIR_BROKERS (or kafka.brokers)'
  if (typeof brokers === 'string' || brokers.length === 0)
    throw badOption(where, 'a list of host:port', brokers)
  return brokers.map((broker) => {
    // Kafka's own settings put the listener's name in front.
    const address = broker.replace(/^\w+:\/\//, '')
    const port = Number(/^(?:\[[\da-f:.]+\]|[\w.-]+):(\d+)$/i.exec(address)?.[1])
    if (port > 0 && port < 65536) return address
    throw new WeirError(
      `${where} has "${address.replace(/.*@/, '…@')}", which is not host:port. Write it as in localhost:9092,other:9092.`,
    )
  })
}
