import { join, relative } from 'node:path'
import { isMainThread } from 'node:worker_threads'
import { WeirError } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Engine } from '../ports/engine.js'
import type { ManagedRegistry } from '../ports/registry.js'
import type { Settings } from './settings.js'

export async function openEngine(settings: Settings): Promise<Engine> {
  if (settings.kafka) return (await import('../engines/kafka/index.js')).openKafkaEngine(settings.kafka)
  const folder = embeddedFolder(settings, 'WEIR_BROKERS')
  if (isMainThread) log.info(`WEIR_BROKERS is not set: using the embedded engine in ${shortPath(folder)}`)
  return (await import('../engines/embedded/index.js')).openEmbeddedEngine(folder)
}

export async function openRegistry(settings: Settings): Promise<ManagedRegistry> {
  if (settings.registry) {
    return (await import('../engines/confluent/registry.js')).openConfluentRegistry(settings.registry)
  }
  if (settings.kafka) return noRegistry()
  const folder = embeddedFolder(settings, 'WEIR_REGISTRY')
  return (await import('../engines/embedded/index.js')).openEmbeddedRegistry(folder)
}

/** Enough for a project whose topics are all plain JSON. */
function noRegistry(): ManagedRegistry {
  const absent = (topic = 'a topic'): WeirError =>
    new WeirError(
      `WEIR_BROKERS is set but WEIR_REGISTRY is not, and the records of ${topic} name their schemas by the ` +
        "registry's ids. Set WEIR_REGISTRY to its URL, such as http://localhost:8081.",
    )
  const refuse = (): Promise<never> => Promise.reject(absent())
  const reads = { schemaById: refuse, idOf: refuse, versionOf: refuse, hasSubject: refuse, versions: refuse }
  const rules = { ruleOf: refuse, setRule: refuse, accepts: refuse }
  return { ...reads, ...rules, register: refuse, absent, close: () => Promise.resolve() }
}

function embeddedFolder(settings: Settings, unset: string): string {
  if (process.env.NODE_ENV === 'production') {
    throw new WeirError(
      `${unset} is not set, and under NODE_ENV=production Weir does not fall back to its embedded engine. ` +
        'Set WEIR_BROKERS and WEIR_REGISTRY.',
    )
  }
  return join(settings.dataDir, 'embedded')
}

function shortPath(path: string): string {
  const nearby = relative('.', path)
  return nearby.startsWith('..') ? path : nearby
}
