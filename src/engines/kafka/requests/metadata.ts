import type { OwnRequest, WireReader } from '../network/wire.js'
import type { Address } from '../settings.js'

const NO_ID = Buffer.alloc(16).toString('base64url')

export interface TopicMetadata {
  readonly code: number
  readonly name: string
  readonly id: string
  /** By partition number. `leader` is -1 while there is none. */
  readonly partitions: readonly { readonly leader: number; readonly epoch: number }[]
}

export interface Metadata {
  readonly brokers: ReadonlyMap<number, Address>
  readonly clusterId: string
  readonly controller: number
  readonly topics: readonly TopicMetadata[]
}

/** kafkajs's version has no topic ids or leader epochs, and fails as a whole on one partition's error. */
export function metadata(topics: readonly string[] | 'all'): OwnRequest<Metadata> {
  return {
    name: 'Metadata',
    key: 3,
    version: 10,
    write(out) {
      if (topics === 'all') out.length(-1)
      else out.structs(topics, (name) => out.uuid(NO_ID).string(name))
      // Create no topic, and list no permissions for the cluster or the topics.
      out.int8(0).int8(0).int8(0)
    },
    read: (reply) => ({
      brokers: new Map(reply.throttle().structs(() => readBroker(reply))),
      clusterId: reply.string(),
      controller: reply.int32(),
      topics: reply.structs(() => readTopic(reply)),
    }),
  }
}

function readBroker(reply: WireReader): [number, Address] {
  const broker: [number, Address] = [reply.int32(), { host: reply.string(), port: reply.int32() }]
  reply.string() // rack
  return broker
}

function readTopic(reply: WireReader): TopicMetadata {
  const topic = { code: reply.int16(), name: reply.string(), id: reply.uuid() }
  reply.skip(1) // whether it is internal
  const partitions = reply.structs(() => {
    reply.skip(2) // an error code, which adds nothing to the leader
    const partition = { index: reply.int32(), leader: reply.int32(), epoch: reply.int32() }
    for (let list = 0; list < 3; list++) reply.skipInt32s() // replicas: all, in sync and offline
    return partition
  })
  reply.skip(4) // permissions
  return { ...topic, partitions: partitions.sort((a, b) => a.index - b.index) }
}
