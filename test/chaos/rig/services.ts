import { startKafka, startRegistry, type KafkaOptions } from '../../services/index.js'
import { freePorts } from '../../services/ports.js'
import { HOST } from '../../services/processes.js'
import { startRedis } from '../../services/redis.js'
import { Proxy } from './proxy.js'
import { startRegistryGate } from './registry-gate.js'
import { startWitness } from './witness.js'

/** Compaction and the return of leaders take seconds, and a busy machine does not pass for a dead broker. */
const LIVELY = {
  'log.cleaner.backoff.ms': 500,
  'log.cleaner.delete.retention.ms': 20_000,
  'log.index.size.max.bytes': 1 << 16,
  'log.segment.delete.delay.ms': 1000,
  'leader.imbalance.check.interval.seconds': 5,
  'broker.session.timeout.ms': 2500,
  'controller.quorum.fetch.timeout.ms': 2000,
  'controller.quorum.election.timeout.ms': 500,
}

export type Services = Awaited<ReturnType<typeof startServices>>

/** Three Kafka nodes, a registry and Redis, with the means to come between them and the runners. */
export async function startServices(tunedFor: KafkaOptions['tunedFor'], version?: string) {
  const ports = await freePorts(6)
  const behindProxy = ports.splice(3)
  const proxy = new Proxy()
  await Promise.all(ports.map((port, at) => proxy.listen(port, behindProxy[at]!)))
  const [kafka, registry, redis] = await Promise.all([
    startKafka({
      nodes: 3,
      tunedFor,
      version,
      properties: ({ id, port, listeners }) => ({
        listeners: `${listeners},PROXIED://${HOST}:${behindProxy[id - 1]}`,
        'advertised.listeners': `PLAINTEXT://${HOST}:${port},PROXIED://${HOST}:${ports[id - 1]}`,
        'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT',
        ...(tunedFor === 'tests' && LIVELY),
      }),
    }),
    startRegistry(),
    // Redis then keeps through a kill all that it has answered.
    startRedis({ args: ['--appendonly', 'yes', '--appendfsync', 'no'] }),
  ])
  const [witness, gate] = await Promise.all([startWitness(kafka.brokers), startRegistryGate(registry.url)])
  return {
    kafka,
    registry,
    redis,
    proxy,
    gate,
    witness,
    env: {
      WEIR_BROKERS: ports.map((port) => `${HOST}:${port}`).join(),
      WEIR_REGISTRY: gate.url,
      WEIR_REDIS: redis.url,
    },
    async stop() {
      witness.stop()
      await Promise.all([kafka.stop(), registry.stop(), redis.stop()])
    },
  }
}
