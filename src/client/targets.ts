import { schemaText } from '../avro/codec.js'
import { Outage, WeirError } from '../base/errors.js'
import { subjectOf, type Channel } from '../declarations/topic.js'
import type { TopicInfo } from '../ports/engine.js'
import { requireTopics, type Services } from '../project/services.js'
import { refuseOwnedTable } from './owners.js'
import { rangesOf, type Range } from '../ports/scan.js'

/** So that added partitions are used, and that settling a commit has little to read. */
const REFRESH_MS = 30_000

export interface Target {
  readonly topic: TopicInfo
  readonly schemaId: number
  /** What the partitions held at `seenAt`. Whatever is written now comes after it. */
  readonly ranges: readonly Range[]
  readonly seenAt: number
}

/** What a client knows of the topics that it writes. */
export class Targets {
  private readonly known = new WeakMap<Channel, Target>()

  constructor(private readonly createTopics: boolean) {}

  async of(services: Services, channel: Channel, signal: AbortSignal): Promise<Target> {
    const before = this.known.get(channel)
    const seenAt = performance.now()
    if (before && seenAt - before.seenAt < REFRESH_MS) return before

    const { engine, embedded } = services
    const topic =
      embedded || this.createTopics
        ? (await requireTopics(services, [channel], true)).get(channel.name)
        : (await engine.describeTopics([channel.name])).get(channel.name)
    if (!topic) {
      throw new WeirError(
        `Kafka has no topic "${channel.name}". Check the name and WEIR_BROKERS, create it, or pass ` +
          '{ createTopics: true } to createClient.',
      )
    }
    const ranges = await rangesOf(engine, topic)
    if (channel.kind === 'table' && !before) await refuseOwnedTable(engine, channel, ranges, signal)
    const target = { topic, ranges, seenAt, schemaId: before?.schemaId ?? (await idOf(services, channel)) }
    this.known.set(channel, target)
    return target
  }

  /** After a failure, which may mean that the topic has changed. */
  doubt(channel: Channel): void {
    const target = this.known.get(channel)
    if (target) this.known.set(channel, { ...target, seenAt: -Infinity })
  }
}

async function idOf({ codecs, registry }: Services, channel: Channel): Promise<number> {
  await codecs.of(channel).prepareToWrite()
  const id = await registry.idOf(subjectOf(channel), schemaText(channel.schema))
  if (id === undefined) throw new Outage(`The registry does not show ${subjectOf(channel)} yet.`)
  return id
}
