import { placeOf } from '../../history/records.js'
import type { TopicInfo } from '../../ports/engine.js'
import type { Range } from '../../ports/scan.js'
import type { RecordCursor } from '../../records/record-cursor.js'
import { extrapolate, glance, least, sum, total, type Count, type Poll } from './glance.js'
import type { InputStatus } from './shape.js'

/** How far to look for a first record among aborted ones. */
const MOST_SLICES = 8
/** While a job works through a long backlog, a partition is read again only this often. */
const SAMPLE_KEPT_MS = 10_000

/** A partition from the job's offset to its end. */
export interface Backlog extends Range {
  readonly start: number
}

/** The first stretch of a backlog. */
interface Sample {
  readonly topicId: string
  readonly takenAt: number
  readonly from: number
  readonly next: number
  readonly found: number
  readonly oldest: number | undefined
  /** It stopped short of what could be read. */
  readonly partial: boolean
}

/**
 * Measures what a job has yet to read. Offsets alone will not do, as transaction markers and aborted records take
 * some, so it reads the first slice of each backlog, which also holds the time of its oldest record.
 */
export class Unread {
  private readonly samples = new Map<string, Sample>()

  async of(poll: Poll, topic: TopicInfo, backlogs: readonly Backlog[]): Promise<InputStatus> {
    const parts = await Promise.all(backlogs.map((backlog) => this.measure(poll, topic.id, backlog)))
    const { count, exact } = total(parts)
    const oldest = least(parts.map((part) => part.oldest))
    const retentionMs = topic.retentionMs < Infinity ? topic.retentionMs : null
    return {
      topic: topic.name,
      lag: { records: count, exact, ms: oldest === null ? 0 : Math.max(poll.now - oldest, 0) },
      retentionMs,
      expiresInMs: oldest === null || retentionMs === null ? null : oldest + retentionMs - poll.now,
      lost: sum(backlogs.map(({ start, offset, end }) => Math.max(start - offset, offset - end, 0))),
      uncommitted: sum(parts.map((part) => part.uncommitted)),
    }
  }

  private async measure(
    poll: Poll,
    topicId: string,
    backlog: Backlog,
  ): Promise<Count & { oldest: number | undefined; uncommitted: number }> {
    const { end } = backlog
    const from = Math.min(Math.max(backlog.offset, backlog.start), end)
    const known = this.samples.get(placeOf(backlog))
    const last = known?.topicId === topicId ? known : undefined
    if (last && standsFor(last, from, end, poll.now)) {
      const { found, next, oldest } = last
      const count = Math.ceil(((end - from) * found) / (next - last.from))
      return { count, exact: false, oldest, uncommitted: 0 }
    }

    const before = last?.from === from ? last : { next: from, found: 0, oldest: undefined }
    let { found, oldest } = before
    const note = (at: RecordCursor): void => {
      found++
      // A negative timestamp stands for none.
      if (at.timestamp >= 0) oldest = Math.min(oldest ?? Infinity, at.timestamp)
    }
    const more = (slices: number): boolean => found === 0 && slices < MOST_SLICES
    const { next, readable } = await glance(poll, { ...backlog, offset: before.next }, note, more)
    const partial = next < readable
    this.samples.set(placeOf(backlog), { topicId, takenAt: poll.now, from, next, found, oldest, partial })
    return { ...extrapolate(found, next - from, readable - next), oldest, uncommitted: end - readable }
  }
}

/** Whether a sample of a long backlog will still do: the job has not moved, or is still far behind. */
function standsFor(sample: Sample, from: number, end: number, now: number): boolean {
  if (!sample.partial || sample.found === 0 || from < sample.from) return false
  return (
    from === sample.from || (now - sample.takenAt < SAMPLE_KEPT_MS && end - from > sample.next - sample.from)
  )
}
