import { fileURLToPath } from 'node:url'
import { javaArguments } from './java.js'
import type { Registered } from './schemas.js'
import type { PeerConfiguration, Workload } from './workload.js'

const WEIR = fileURLToPath(new URL('../bin/weir.js', import.meta.url))

/** What a side leaves in Kafka. */
export interface Footprint {
  group: string
  table: string
  /** How the names of its other topics start. */
  topicPrefix: string
  /** Topics that it needs and does not create. */
  needs: string[]
}

export interface Side extends Footprint {
  /** Whether it exits once it has caught up. If not, it is stopped once it has committed the input. */
  exits: boolean
  /** How to launch it with its local state in the empty folder `data`. */
  command(
    data: string,
  ): Promise<{ program: string; args: string[]; env?: Record<string, string>; cwd?: string }>
}

export const SIDES = {
  weir: { label: 'Weir', jsonName: 'weir' },
  fastest: { label: 'Kafka Streams, fastest', jsonName: 'kafkaStreamsFastest' },
  default: { label: 'Kafka Streams, default', jsonName: 'kafkaStreamsDefault' },
}
export type SideName = keyof typeof SIDES

/** The arguments of `node` that run a command of Weir's. */
export function weirArguments(args: string[], profileFolder?: string): string[] {
  return [...(profileFolder ? ['--cpu-prof', `--cpu-prof-dir=${profileFolder}`] : []), WEIR, ...args]
}

export function weirSide({ job, table }: Workload, profileFolder?: string): Side {
  const args = weirArguments(['run', job, '--until-idle'], profileFolder)
  return {
    group: job,
    table: table.topic,
    topicPrefix: `weir.${job}.`,
    needs: [],
    exits: true,
    command: (data) => Promise.resolve({ program: process.execPath, args, env: { WEIR_DATA: data } }),
  }
}

export function peerFootprint(job: string, peer: NonNullable<Workload['peer']>): Footprint {
  const group = `${job}-streams`
  const table = `${group}-${peer.tableStore}-changelog`
  return { group, table, topicPrefix: `${group}-`, needs: [`${group}-dead-letters`] }
}

export function peerSide(
  footprint: Footprint,
  mainClass: string,
  { jvm, settings }: PeerConfiguration,
  brokers: string,
  schemas: Map<string, Registered>,
): Side {
  const command = async (data: string) => {
    const all = {
      'application.id': footprint.group,
      'bootstrap.servers': brokers,
      'state.dir': data,
      'processing.guarantee': 'exactly_once_v2',
      'bench.dead.letters': footprint.needs[0],
      ...Object.fromEntries([...schemas].map(([topic, { id }]) => [`bench.schema.${topic}`, id])),
      ...settings,
    }
    const args = Object.entries(all).map(([name, value]) => `${name}=${value}`)
    return { program: 'java', args: await javaArguments(mainClass, args, jvm) }
  }
  return { ...footprint, exits: false, command }
}
