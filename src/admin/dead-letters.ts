import { WeirError } from '../base/errors.js'
import { letterSource, showRecord, type ShownRecord } from '../client/shown-record.js'
import { jobTopics } from '../declarations/job-topics.js'
import type { Channel } from '../declarations/topic.js'
import { Control } from '../history/control.js'
import { readTimeline } from '../history/orders.js'
import { stands, type Timeline } from '../history/timeline.js'
import type { Batches } from '../ports/batches.js'
import type { TopicInfo } from '../ports/engine.js'
import { rangesOf, scan, type Range } from '../ports/scan.js'
import type { Services } from '../project/services.js'
import type { RecordCursor } from '../records/record-cursor.js'
import { redriveRecord, stampOfLetter } from '../runtime/dead-letter.js'
import { causeOf, letterKey, matches, type Cause, type LetterFilter } from './letter.js'
import { Settled } from './settled.js'

/** Its position and timestamp are those in the dead-letter topic. */
export type Letter = ShownRecord & Cause

/** Takes a letter. The offsets from `after` up to its own hold no other. */
type Visit = (at: RecordCursor, after: number) => void

/** The dead letters of one job that are not settled yet: neither redriven nor dropped. */
export class DeadLetters {
  /** Undefined on the embedded engine if the job has never run. */
  static async open(services: Services, group: string): Promise<DeadLetters | undefined> {
    const { deadLetterTopic, shuffleTopic } = jobTopics(group)
    const topics = await services.engine.describeTopics([deadLetterTopic, shuffleTopic])
    if (topics.size === 0 && services.embedded) return undefined
    const [letters, shuffle] = [deadLetterTopic, shuffleTopic].map((name) => {
      if (topics.has(name)) return topics.get(name)!
      throw new WeirError(`There is no topic ${name}. Check WEIR_BROKERS, or first run the job once.`)
    })
    const control = await Control.open(services.engine, group)
    return new DeadLetters(services, control, letters!, shuffle!, await readTimeline(control))
  }

  private constructor(
    private readonly services: Services,
    private readonly control: Control,
    private readonly topic: TopicInfo,
    private readonly shuffle: TopicInfo,
    private readonly timeline: Timeline,
  ) {}

  /** A partition at a time, oldest first. Values are decoded with the schemas of `channels`. */
  async list(
    filter: LetterFilter,
    channels: readonly Channel[],
    deliver: (letters: readonly Letter[]) => Promise<void>,
  ): Promise<void> {
    const { codecs } = this.services
    filter = { ...filter, channels }
    const source = letterSource(this.topic.name, channels)
    const { ranges, settled } = await this.survey()
    for (const range of ranges) {
      const letters: Letter[] = []
      const show: Visit = (at) => {
        const shown = showRecord(codecs, source, range.partition, at)
        letters.push({ ...shown, key: letterKey(codecs, at, channels) ?? null, ...causeOf(shown.headers) })
      }
      await this.each(range, settled, filter, show, () => deliver(letters.splice(0)))
    }
  }

  /** Sends letters back into the job, each once, and resolves with their number. */
  redrive(filter: LetterFilter): Promise<number> {
    return this.settle(filter, (at, partition, batches) =>
      batches.to(this.shuffle, partition).append(redriveRecord(at.record(), Date.now())),
    )
  }

  drop(filter: LetterFilter): Promise<number> {
    return this.settle(filter, () => {})
  }

  /** Commits once for each slice that it reads, which bounds both transactions and memory. */
  private settle(
    filter: LetterFilter,
    act: (at: RecordCursor, partition: number, batches: Batches) => void,
  ): Promise<number> {
    return this.control.exclusively(async (writer) => {
      const { ranges, settled } = await this.survey()
      let [taken, done] = [0, 0]
      const commit = async (): Promise<void> => {
        settled.saveTo(writer)
        await writer.commit()
        done = taken
      }
      try {
        for (const range of ranges) {
          const take: Visit = (at, after) => {
            act(at, range.partition, writer.batches)
            // With the transaction markers before it, so that neighbours make one range.
            settled.add(range.partition, after, at.offset + 1)
            taken++
          }
          await this.each(range, settled, filter, take, commit)
        }
      } catch (error) {
        if (!(error instanceof WeirError)) throw error
        const advice = `At least ${done} letters were settled. It is safe to run the command again.`
        throw new WeirError(`${error.message}\n${advice}`, { cause: error })
      }
      return done
    })
  }

  /** In this order, or a letter that is redriven meanwhile and fails again would be seen twice. */
  private async survey(): Promise<{ ranges: Range[]; settled: Settled }> {
    const ranges = await rangesOf(this.services.engine, this.topic)
    return { ranges, settled: await Settled.read(this.control, this.topic.id) }
  }

  private each(
    range: Range,
    settled: Settled,
    filter: LetterFilter,
    visit: Visit,
    afterSlice: () => Promise<void>,
  ): Promise<void> {
    const { engine, codecs } = this.services
    let after = settled.nextOpen(range.partition, range.offset)
    let open = after
    const consider = (at: RecordCursor): void => {
      if (open < at.offset) open = settled.nextOpen(range.partition, at.offset)
      // A rewind has read the originals of those that no longer stand again.
      const standing = this.timeline.length === 0 || stands(this.timeline, stampOfLetter(at.headers()))
      if (open === at.offset && standing && matches(codecs, at, filter)) visit(at, after)
      after = at.offset + 1
    }
    return scan(engine, { ...range, offset: after }, consider, { afterSlice })
  }
}
