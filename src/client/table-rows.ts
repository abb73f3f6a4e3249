import type { Table } from '../declarations/topic.js'
import { identityOf, type TopicInfo } from '../ports/engine.js'
import type { Services } from '../project/services.js'
import { homesOf } from './homes.js'
import { PartitionRows, type Memory, type Stored } from './partition-rows.js'
import { noSuchTopic } from './reader.js'
import { inRounds } from './rounds.js'
import { rangesOf, type Range } from '../ports/scan.js'

interface Survey {
  readonly topic: TopicInfo
  readonly ranges: readonly Range[]
  readonly partitions: readonly PartitionRows[]
}

/** What a client has read of one table. */
export class TableRows {
  private identity = ''
  private partitions: PartitionRows[] = []
  private readonly survey = inRounds((asks: Services[]) => this.look(asks.at(-1)!))

  constructor(
    private readonly table: Table,
    private readonly memory: Memory,
  ) {}

  /** A key's value, with everything that was committed before the call. */
  async find(services: Services, key: string, signal: AbortSignal): Promise<Stored> {
    const survey = await this.survey(services)
    if (!survey) return undefined
    const { topic, ranges, partitions } = survey
    const findIn = (partition: number): Promise<Stored> =>
      partitions[partition]!.find({ key, services, topic, range: ranges[partition]!, signal })
    const homes = homesOf(key, topic.partitions)
    for (const home of homes) {
      const stored = await findIn(home)
      if (stored !== undefined) return stored
    }
    // Another producer's hashing, or a key that is not text, may have put it anywhere.
    for (const { partition } of ranges) {
      if (partitions.some(({ fromJob }) => fromJob)) break
      const stored = homes.includes(partition) ? undefined : await findIn(partition)
      if (stored !== undefined) return stored
    }
    return undefined
  }

  private async look({ engine, embedded }: Services): Promise<Survey | undefined> {
    const topic = (await engine.describeTopics([this.table.name])).get(this.table.name)
    if (!topic) {
      if (embedded) return undefined
      throw noSuchTopic(this.table.name)
    }
    const identity = `${identityOf(engine, topic)}/${topic.partitions}`
    if (identity !== this.identity) {
      for (const rows of this.partitions) rows.release()
      this.partitions = Array.from(
        { length: topic.partitions },
        () => new PartitionRows(this.table, this.memory),
      )
      this.identity = identity
    }
    return { topic, ranges: await rangesOf(engine, topic), partitions: this.partitions }
  }
}
