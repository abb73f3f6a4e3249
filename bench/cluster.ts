import { setTimeout as sleep } from 'node:timers/promises'
import kafkajs, { type Admin } from 'kafkajs'
import type { Footprint } from './sides.js'
import { PARTITIONS } from './workload.js'

/** Long enough for the session of a group's dead member to end. */
const SETTLE_LIMIT_MS = 60_000

/** Topics and groups. It connects for each call, since an idle kafkajs connection would take CPU from a run. */
export class Cluster {
  constructor(private readonly brokers: string) {}

  topics(): Promise<string[]> {
    return this.#withAdmin((admin) => admin.listTopics())
  }

  groups(): Promise<string[]> {
    return this.#withAdmin(async (admin) => (await admin.listGroups()).groups.map((group) => group.groupId))
  }

  /** The topics and groups of these sides that exist. */
  async leftBy(sides: Footprint[]): Promise<{ topics: string[]; groups: string[] }> {
    return {
      topics: (await this.topics()).filter((topic) =>
        sides.some((side) => topic === side.table || topic.startsWith(side.topicPrefix)),
      ),
      groups: (await this.groups()).filter((group) => sides.some((side) => group === side.group)),
    }
  }

  /** They are kept for ever, since the events' timestamps are in the past. */
  create(
    topics: string[],
    numPartitions = PARTITIONS,
    policy: 'delete' | 'compact' = 'delete',
  ): Promise<void> {
    const configEntries = [
      { name: 'retention.ms', value: '-1' },
      { name: 'cleanup.policy', value: policy },
    ]
    return this.#withAdmin(async (admin) => {
      if (topics.length === 0) return
      await admin.createTopics({
        topics: topics.map((topic) => ({ topic, numPartitions, configEntries })),
        waitForLeaders: false,
      })
      await untilItWorks(() => admin.fetchTopicMetadata({ topics }))
    })
  }

  delete({ topics, groups = [] }: { topics: string[]; groups?: string[] }): Promise<void> {
    return this.#withAdmin(async (admin) => {
      if (groups.length > 0) await untilItWorks(() => admin.deleteGroups(groups))
      if (topics.length > 0) await admin.deleteTopics({ topics })
      await untilItWorks(async () => {
        const left = (await admin.listTopics()).filter((topic) => topics.includes(topic))
        if (left.length > 0) throw new Error(`Kafka did not delete ${left.join(', ')}.`)
      })
    })
  }

  /** Deletes the topics and groups whose names start with `prefix`, and Weir's own topics for such jobs. */
  async clear(prefix: string): Promise<void> {
    const ours = (name: string) => name.startsWith(prefix) || name.startsWith(`weir.${prefix}`)
    const [topics, groups] = [await this.topics(), await this.groups()]
    await this.delete({ topics: topics.filter(ours), groups: groups.filter(ours) })
  }

  /** The sum of each topic's end offsets. */
  ends(topics: string[]): Promise<Map<string, number>> {
    return this.#withAdmin(async (admin) => {
      const ends = new Map<string, number>()
      for (const topic of topics) {
        const partitions = await admin.fetchTopicOffsets(topic)
        ends.set(
          topic,
          partitions.reduce((sum, { high }) => sum + Number(high), 0),
        )
      }
      return ends
    })
  }

  async #withAdmin<T>(use: (admin: Admin) => Promise<T>): Promise<T> {
    const admin = new kafkajs.Kafka({
      brokers: this.brokers.split(','),
      logLevel: kafkajs.logLevel.NOTHING,
    }).admin()
    await admin.connect().catch(() => {
      throw new Error(`Kafka did not answer in plain text at ${this.brokers}. Check WEIR_BROKERS.`)
    })
    return use(admin).finally(() => admin.disconnect())
  }
}

async function untilItWorks(attempt: () => Promise<unknown>): Promise<unknown> {
  for (const deadline = Date.now() + SETTLE_LIMIT_MS; ; await sleep(200)) {
    try {
      return await attempt()
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
  }
}
