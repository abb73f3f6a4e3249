import { Codecs } from '../codecs/codec.js'
import { WeirError } from '../base/errors.js'
import { DEFAULT_PARTITIONS, type Channel } from '../declarations/topic.js'
import type { Engine, TopicInfo, TopicSpec } from '../ports/engine.js'
import type { ManagedRegistry } from '../ports/registry.js'
import { openEngine, openRegistry } from './engines.js'
import type { Settings } from './settings.js'

export interface Services {
  readonly engine: Engine
  readonly registry: ManagedRegistry
  readonly codecs: Codecs
  readonly embedded: boolean
  close(): Promise<void>
}

/** Connects to the services that the settings name, or else to the embedded ones. */
export async function openServices(settings: Settings): Promise<Services> {
  const registry = await openRegistry(settings)
  const engine = await openEngine(settings).catch(async (error: unknown) => {
    await registry.close()
    throw error
  })
  return {
    engine,
    registry,
    codecs: new Codecs(registry),
    embedded: !settings.kafka,
    close: async () => void (await Promise.all([engine.close(), registry.close()])),
  }
}

/** Describes the channels' topics. Missing ones are created on the embedded engine, or if `create` is set. */
export async function requireTopics(
  { engine, embedded }: Services,
  channels: readonly Channel[],
  create: boolean,
): Promise<Map<string, TopicInfo>> {
  const names = channels.map((channel) => channel.name)
  const found = await engine.describeTopics(names)
  const missing = channels.filter((channel) => !found.has(channel.name))
  if (missing.length === 0) return found
  if (!create && !embedded) {
    const [these, them] = missing.length > 1 ? ['topics', 'them'] : ['topic', 'it']
    throw new WeirError(
      `Kafka has no ${these} ${missing.map(({ name }) => `"${name}"`).join(', ')}. Check the name and ` +
        `WEIR_BROKERS, create ${them}, or pass --create-topics to weir run or weir publish.`,
    )
  }
  await engine.createTopics(missing.map((channel) => specOf(channel)))
  return engine.describeTopics(names)
}

export function specOf(channel: Channel, partitions = channel.partitions ?? DEFAULT_PARTITIONS): TopicSpec {
  const retention =
    channel.retentionMs === undefined ? undefined : { 'retention.ms': `${channel.retentionMs}` }
  return {
    name: channel.name,
    partitions,
    config: channel.kind === 'table' ? { 'cleanup.policy': 'compact' } : { ...retention },
  }
}
