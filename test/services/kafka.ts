import { randomBytes } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fetchArtifacts } from './maven.js'
import { freePorts } from './ports.js'
import { HOST, run, startJava, temporaryFolder, type Server } from './processes.js'

export const KAFKA_VERSION = '4.4.0'
/** Starts sooner and takes less memory than the default, at a lower top speed. */
export const SMALL_JVM = ['-Xms64m', '-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC']
export const QUIET_LOG = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'

type Properties = Record<string, string | number | boolean>

export interface KafkaOptions {
  version?: string
  nodes?: number
  /** Broker settings, over those made here. A function gets each node's id, port and listeners. */
  properties?: Properties | ((node: { id: number; port: number; listeners: string }) => Properties)
  /** `'tests'` (the default) starts and fails over quickly. `'speed'` keeps Kafka's timing and Java's JIT. */
  tunedFor?: 'tests' | 'speed'
}

export interface KafkaNode {
  id: number
  /** `host:port` */
  address: string
  /** Ends it at once, as `kill -9` does. */
  kill(): Promise<void>
  /** Starts it on the same port and data, after killing it if it runs. */
  restart(): Promise<void>
}

export interface KafkaCluster {
  brokers: string[]
  nodes: KafkaNode[]
  /** Kills every node and deletes the data. */
  stop(): Promise<void>
}

const TEST_PROPERTIES: Properties = {
  'group.min.session.timeout.ms': 1000,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 1000,
  'log.cleaner.dedupe.buffer.size': 8 << 20,
}

const QUICK_FAILOVER: Properties = {
  'broker.heartbeat.interval.ms': 250,
  'broker.session.timeout.ms': 1500,
  'controller.quorum.fetch.timeout.ms': 1000,
  'controller.quorum.election.timeout.ms': 300,
  'controller.quorum.election.backoff.max.ms': 250,
  'replica.fetch.backoff.ms': 100,
}

/** Starts Apache Kafka in KRaft mode on free ports of the loopback address. */
export async function startKafka(options: KafkaOptions = {}): Promise<KafkaCluster> {
  const { version = KAFKA_VERSION, nodes: count = 1, properties = {}, tunedFor = 'tests' } = options
  const classPath = await kafkaClassPath(version)
  const folder = await temporaryFolder('kafka')
  const ports = await freePorts(2 * count)
  const controllers = ports.splice(count).map((port) => `${HOST}:${port}`)
  const clusterId = `A${randomBytes(16).toString('base64url').slice(1)}`
  const forTests = tunedFor === 'tests'

  const nodes = ports.map((port, index) => {
    const id = index + 1
    const listeners = `PLAINTEXT://${HOST}:${port},CONTROLLER://${controllers[index]}`
    const settings = {
      ...clusterProperties(controllers),
      'node.id': id,
      listeners,
      'log.dirs': join(folder.path, `data-${id}`),
      ...(forTests && TEST_PROPERTIES),
      ...(forTests && count > 1 && QUICK_FAILOVER),
      ...(typeof properties === 'function' ? properties({ id, port, listeners }) : properties),
    }
    const file = join(folder.path, `${id}.properties`)
    const java = [...(forTests ? SMALL_JVM : ['-Xms1g', '-Xmx1g']), QUIET_LOG, '-cp', classPath]
    let server: Server | undefined
    const kill = async () => server?.kill()
    const restart = async () => {
      await kill()
      const logStart = '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info'
      const log = join(folder.path, `${id}.log`)
      server = await startJava([...java, logStart, 'kafka.Kafka', file], log, /Kafka Server started/)
    }
    const format = async () => {
      const lines = Object.entries(settings).map(([name, value]) => `${name}=${String(value)}\n`)
      await writeFile(file, lines.join(''))
      await run('java', [...java, 'kafka.tools.StorageTool', 'format', '-t', clusterId, '-c', file])
    }
    return { id, address: `${HOST}:${port}`, kill, restart, format }
  })

  const stop = async () => {
    await Promise.all(nodes.map((node) => node.kill()))
    await folder.remove()
  }
  const starts = await Promise.allSettled(nodes.map((node) => node.format().then(node.restart)))
  const failure = starts.find((start) => start.status === 'rejected')
  if (failure) {
    await stop()
    throw failure.reason
  }
  return { brokers: nodes.map((node) => node.address), nodes, stop }
}

/** The class path of Kafka's broker and tools. */
export async function kafkaClassPath(version = KAFKA_VERSION): Promise<string> {
  const without = ['org.slf4j:slf4j-reload4j']
  const folder = await fetchArtifacts(`kafka-${version}`, [
    { id: `org.apache.kafka:kafka_2.13:${version}`, without },
    { id: `org.apache.kafka:kafka-tools:${version}`, without },
    { id: 'org.slf4j:slf4j-api:2.0.20' },
    { id: 'org.slf4j:slf4j-simple:2.0.20' },
  ])
  return join(folder, '*')
}

function clusterProperties(controllers: string[]): Properties {
  const replicas = Math.min(controllers.length, 3)
  const inSync = Math.max(replicas - 1, 1)
  return {
    'process.roles': 'broker,controller',
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': controllers.map((address, index) => `${index + 1}@${address}`).join(),
    'auto.create.topics.enable': false,
    'group.initial.rebalance.delay.ms': 0,
    'default.replication.factor': replicas,
    'min.insync.replicas': inSync,
    'offsets.topic.num.partitions': 3,
    'offsets.topic.replication.factor': replicas,
    'transaction.state.log.num.partitions': 3,
    'transaction.state.log.replication.factor': replicas,
    'transaction.state.log.min.isr': inSync,
  }
}
