import { jobTopics } from '../declarations/job-topics.js'
import type { Channel } from '../declarations/topic.js'
import { rangesOf } from '../ports/scan.js'
import type { Services } from '../project/services.js'
import { DeadLetters, type Letter } from './dead-letters.js'
import type { LetterFilter } from './letter.js'

export interface LetterPage {
  readonly letters: readonly Letter[]
  readonly total: number
  /** As a filter's `until`, it leaves out letters that are later than all these. */
  readonly until: number
}

/** A job's dead letters, oldest first. It remembers only their times, and decodes only those of a page again. */
export class LetterPages {
  private last: { readonly basis: string; readonly times: Float64Array } | undefined

  constructor(
    private readonly group: string,
    private readonly channels: readonly Channel[],
  ) {}

  /** `skip` goes by whole pages, and past the end it gives the last. */
  async page(
    services: Services,
    filter: LetterFilter,
    skip: number,
    limit: number,
  ): Promise<LetterPage & { readonly skip: number }> {
    const { engine } = services
    const { deadLetterTopic, controlTopic } = jobTopics(this.group)
    const topics = [...(await engine.describeTopics([deadLetterTopic, controlTopic])).values()]
    const ranges = await Promise.all(topics.map((topic) => rangesOf(engine, topic)))
    const source = topics.length > 0 ? await DeadLetters.open(services, this.group) : undefined
    const each = async (chosen: LetterFilter, visit: (letter: Letter) => unknown): Promise<void> =>
      source?.list(chosen, this.channels, (found) => Promise.resolve(found.forEach(visit)))

    const basis = JSON.stringify([filter, topics.map(({ id }) => id), ranges])
    let { last } = this
    if (last?.basis !== basis) {
      const times: number[] = []
      await each(filter, ({ timestamp }) => times.push(timestamp))
      last = this.last = { basis, times: Float64Array.from(times).sort() }
    }
    const { times } = last
    if (times.length === 0) return { letters: [], total: 0, until: 0, skip: 0 }

    skip = Math.min(skip, Math.floor((times.length - 1) / limit) * limit)
    const wanted = times.subarray(skip, skip + limit)
    const since = wanted[0]!
    // Letters of one millisecond come in the order of their positions.
    let passed = skip - times.indexOf(since)
    const letters: Letter[] = []
    await each({ ...filter, since, until: wanted.at(-1)! + 1 }, (letter) => {
      if (letter.timestamp > since || passed-- <= 0) letters.push(letter)
    })
    letters.sort((a, b) => a.timestamp - b.timestamp)
    return { letters: letters.slice(0, limit), total: times.length, until: times.at(-1)! + 1, skip }
  }
}
