// The settings of Kafka Streams for each row. docs/speed.md lists them.
import type { PeerConfiguration } from '../workload.js'
import orderStatus from '../workloads/order-status.js'

export const changed = (
  base: PeerConfiguration,
  settings: PeerConfiguration['settings'],
): PeerConfiguration => ({
  jvm: base.jvm,
  settings: { ...base.settings, ...settings },
})

/** In a hash store with room for this many keys. */
export const forThroughput = orderStatus.peer.fastest

export const onRocksDb = changed(forThroughput(0), {
  'bench.store': 'rocksdb',
  'rocksdb.config.setter': 'TunedRocks',
})

const promptly = {
  'commit.interval.ms': 10,
  'poll.ms': 10,
  'producer.linger.ms': 0,
  'producer.batch.size': 16 * 1024,
  'producer.retry.backoff.ms': 2,
  'max.task.idle.ms': -1,
}

const quickRestore = {
  'restore.consumer.max.poll.records': 20_000,
  'restore.consumer.max.partition.fetch.bytes': 4 << 20,
}

export const forLatency = (keys: number) =>
  changed(forThroughput(keys), { ...promptly, 'num.stream.threads': 1 })

export const forColdStart = (keys: number) => changed(forThroughput(keys), { ...promptly, ...quickRestore })

export const forRestart = changed(onRocksDb, {
  ...promptly,
  ...quickRestore,
  'group.instance.id': 'only',
  'enable.transactional.statestores': 'true',
})

/** Kafka Streams' own timing, which wakes it less often than any of the above. */
export const forThrift = (keys: number): PeerConfiguration => ({
  jvm: forThroughput(keys).jvm,
  settings: { 'bench.store': 'hash', 'bench.store.keys': keys },
})
