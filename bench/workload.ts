import { readdirSync } from 'node:fs'

export interface Event {
  topic: string
  /** When it arrives, in milliseconds: the record's timestamp. */
  timestamp: number
  key: string
  value: object
}

export interface PeerConfiguration {
  jvm: string[]
  /** Kafka Streams' settings, and those of bench/java/Peer.java. */
  settings: Record<string, string | number>
}

/** The default export of a file in bench/workloads/. The same size must always give the same events. */
export interface Workload {
  /** The name of a job in jobs/. */
  job: string
  /** Each input topic, with the name of its schema's file in schemas/. */
  inputs: Record<string, string>
  /** The table that the job writes. */
  table: { topic: string; schema: string }
  /** The input, in the order of arrival. */
  events(orders: number): Iterable<Event>
  /** Every row that the table must end with. */
  rows(orders: number): Iterable<[key: string, row: object]>
  /** The same job in Kafka Streams. */
  peer?: {
    /** A class in bench/java/. */
    mainClass: string
    /** The store whose changelog is the table. */
    tableStore: string
    default: PeerConfiguration
    fastest: (orders: number) => PeerConfiguration
  }
}

export const PARTITIONS = 6

export const workloadNames = readdirSync(new URL('workloads/', import.meta.url)).map((file) =>
  file.replace(/\.ts$/, ''),
)

export async function loadWorkload(name: string): Promise<Workload> {
  return ((await import(`./workloads/${name}.ts`)) as { default: Workload }).default
}
