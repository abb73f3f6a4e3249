import { readTimeline } from '../../history/orders.js'
import { stands } from '../../history/timeline.js'
import type { Range } from '../../ports/scan.js'
import type { RecordCursor } from '../../records/record-cursor.js'
import { stampOfLetter } from '../../runtime/dead-letter.js'
import { Settled } from '../settled.js'
import type { ControlCopy } from './control-copy.js'
import { extrapolate, glance, total, type Count, type Poll } from './glance.js'

/** Shared among the partitions that have more to read, with at least one for each. */
const SLICES_IN_A_POLL = 16

/** Counts the dead letters that are not settled. Each poll goes on from the last, and estimates the rest. */
export class LetterCount {
  private basis = ''
  private readonly counted = new Map<number, { next: number; found: number }>()

  /** `control` must have been refreshed after `ranges` were listed, or a redriven letter could count twice. */
  async count(poll: Poll, topicId: string, ranges: readonly Range[], control: ControlCopy): Promise<Count> {
    const [settled, timeline] = await Promise.all([Settled.read(control, topicId), readTimeline(control)])
    const basis = [topicId, control.topic.id, control.revision, ...ranges.map(({ offset }) => offset)].join()
    if (basis !== this.basis) this.counted.clear()
    this.basis = basis
    const { counted } = this
    const from = ({ partition, offset }: Range): number =>
      settled.nextOpen(partition, counted.get(partition)?.next ?? offset)
    const share = SLICES_IN_A_POLL / ranges.filter((range) => from(range) < range.end).length

    const countIn = async (range: Range): Promise<Count> => {
      const { partition } = range
      let found = counted.get(partition)?.found ?? 0
      const consider = (at: RecordCursor): void => {
        if (settled.nextOpen(partition, at.offset) !== at.offset) return
        if (timeline.length === 0 || stands(timeline, stampOfLetter(at.headers()))) found++
      }
      const rest = { ...range, offset: from(range) }
      const { next, readable } = await glance(poll, rest, consider, (slices) => slices < share)
      counted.set(partition, { next, found })
      const read = settled.countOpen(partition, range.offset, next)
      return extrapolate(found, read, settled.countOpen(partition, next, readable))
    }
    return total(await Promise.all(ranges.map(countIn)))
  }
}
