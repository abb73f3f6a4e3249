import { WeirError } from '../base/errors.js'
import type { Channel } from '../declarations/topic.js'
import type { TopicInfo } from '../ports/engine.js'
import { requireTopics, type Services } from '../project/services.js'
import { refuseOwnedTable } from './owners.js'
import { rangesOf, type Range } from '../ports/scan.js'

/** So that added partitions are used, and that settling a commit has little to read. */
const REFRESH_MS = 30_000

export interface Target {
  readonly topic: TopicInfo
  readonly schemaIds: readonly number[]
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
    const target = { topic, ranges, seenAt, schemaIds: before?.schemaIds ?? (await idsOf(services, channel)) }
    this.known.set(channel, target)
    return target
  }

  /** After a failure, which may mean that the topic has changed. */
  doubt(channel: Channel): void {
    const target = this.known.get(channel)
    if (target) this.known.set(channel, { ...target, seenAt: -Infinity })
  }
}

async function idsOf({ codecs }: Services, channel: Channel): Promise<readonly number[]> {
  const codec = codecs.of(channel)
  await codec.prepareToWrite()
  return codec.ids!
}
