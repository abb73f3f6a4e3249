import { startKafka, type KafkaOptions } from './kafka.js'
import { startRegistry } from './registry.js'

export { kafkaTool } from './kafka-tools.js'
export { startKafka, type KafkaCluster, type KafkaNode, type KafkaOptions } from './kafka.js'
export { startRegistry, type RegistryServer } from './registry.js'

export interface Services {
  env: { WEIR_BROKERS: string; WEIR_REGISTRY: string }
  /** Stops those that were started here. */
  stop: () => Promise<void>
}

/** The services that WEIR_BROKERS and WEIR_REGISTRY name. One that is not named is started. */
export async function useServices(options?: KafkaOptions): Promise<Services> {
  const { WEIR_BROKERS, WEIR_REGISTRY } = process.env
  const starts = [
    WEIR_BROKERS ? undefined : startKafka(options),
    WEIR_REGISTRY ? undefined : startRegistry(),
  ] as const
  const stop = async () => {
    await Promise.allSettled(starts.map(async (start) => (await start)?.stop()))
  }
  try {
    const [kafka, registry] = await Promise.all(starts)
    return {
      env: {
        WEIR_BROKERS: kafka?.brokers.join() ?? WEIR_BROKERS!,
        WEIR_REGISTRY: registry?.url ?? WEIR_REGISTRY!,
      },
      stop,
    }
  } catch (error) {
    await stop()
    throw error
  }
}
