import type { TopicPartition } from '../../../ports/engine.js'
import type { WireReader, WireWriter } from '../network/wire.js'

/** A broker's answer for one partition. */
export interface Verdict extends TopicPartition {
  readonly code: number
}

export function keyOf({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`
}

/** Keeps the last entry for each partition. */
export function byPartition<T extends TopicPartition>(items: readonly T[]): Map<string, T> {
  return new Map(items.map((item) => [keyOf(item), item]))
}

/** Nests partitions under their topics, as requests do. A request must not name one twice. */
export function byTopic<T extends TopicPartition>(items: readonly T[]): [topic: string, items: T[]][] {
  return [...Map.groupBy(byPartition(items).values(), ({ topic }) => topic)]
}

export function numbersOf(items: readonly TopicPartition[]): number[] {
  return items.map(({ partition }) => partition)
}

export function writeByTopic<T extends TopicPartition>(
  out: WireWriter,
  items: readonly T[],
  write: (item: T) => unknown,
): void {
  out.structs(byTopic(items), ([topic, partitions]) =>
    out.string(topic).structs(partitions, (item) => {
      out.int32(item.partition)
      write(item)
    }),
  )
}

export function writePartitionList(out: WireWriter, items: readonly TopicPartition[]): void {
  out.structs(byTopic(items), ([topic, partitions]) => out.string(topic).int32s(numbersOf(partitions)))
}

export function readByTopic<T>(reply: WireReader, read: () => T): (TopicPartition & T)[] {
  const topics = reply.structs(() => {
    const topic = reply.string()
    return reply.structs(() => ({ topic, partition: reply.int32(), ...read() }))
  })
  return topics.flat()
}
