import type { Destination } from '../history/orders.js'
import { placeOf, positionsIn, type Mark, type Offsets, type Standing } from '../history/records.js'
import { precedes, reaches, type Cut, type Stamp, type Timeline } from '../history/timeline.js'
import type { TaskTail } from '../rewind/task-tail.js'
import { readMarks, type JobHistory } from './job-history.js'

/** Where all tasks would go, and what is gone that they would need. */
export interface Route {
  /** Null for the start. */
  readonly cut: Cut | null
  readonly destinations: readonly Destination[]
  readonly missing: readonly string[]
}

/** The points in a job's past, and whether each can still be reached. */
export class Cuts {
  static async open(job: JobHistory, tails: readonly TaskTail[], timeline: Timeline): Promise<Cuts> {
    const places = tails.flatMap(({ entry, task, topics }) => [
      ...positionsIn(entry.offsets).filter(({ topic }) => topics.has(topic)),
      { topic: job.undoTopic, partition: task },
    ])
    const [marks, starts, ends] = await Promise.all([
      readMarks(job),
      job.engine.listOffsets(places, 'start'),
      job.engine.listOffsets(places, 'end'),
    ])
    const byPlace = (offsets: number[]): Offsets =>
      Object.fromEntries(places.map((place, at) => [placeOf(place), offsets[at]!]))
    const byTask = tails.map(({ task }) => marks.filter((mark) => mark.task === task))
    return new Cuts(job, tails, timeline, byTask, byPlace(starts), byPlace(ends))
  }

  private constructor(
    private readonly job: JobHistory,
    private readonly tails: readonly TaskTail[],
    private readonly timeline: Timeline,
    private readonly marks: readonly (readonly Mark[])[],
    private readonly starts: Offsets,
    private readonly ends: Offsets,
  ) {}

  /** The cuts of the present history, oldest first. */
  all(): Stamp[] {
    // An earlier rewind may have gone to a moment between two marks.
    const reached = this.timeline.flatMap((cut) => (cut && !cut.rereadFrom ? [cut] : []))
    const standing = [...this.marks.flat(), ...reached].filter((cut) => reaches(this.timeline, cut))
    const distinct = new Map(standing.map(({ epoch, mark }) => [`${epoch} ${mark}`, { epoch, mark }]))
    return [...distinct.values()].sort((a, b) => (precedes(a, b) ? -1 : 1))
  }

  earliest(): Stamp | undefined {
    return this.all().find((cut) => this.toCut(cut).missing.length === 0)
  }

  /** To the last cut at or before the time. Before the job began, that is its start. */
  toTime(time: number): Route {
    const cut = this.all().findLast(({ mark }) => mark <= time)
    if (cut) {
      // If no task did anything between the time and its next mark, that is where the job stood.
      const next = { epoch: cut.epoch, mark: time + 1 }
      const still = this.tails.every(({ task, entry }) => (this.markOf(task, next) ?? entry).workedAt <= time)
      return this.toCut(still && reaches(this.timeline, next) ? next : cut)
    }
    const whole = this.marks.every(([first]) => first?.epoch === 0 && first.previous === 0)
    const fresh = this.all()[0]
    const sinceStart = whole || (fresh !== undefined && this.timeline[fresh.epoch - 1] === null)
    return sinceStart
      ? this.toStart(false)
      : { cut: null, destinations: [], missing: ['its marks of that time have expired'] }
  }

  toCut(cut: Stamp): Route {
    const missing: string[] = []
    const destinations = this.tails.map((tail): Destination => {
      const { entry, task } = tail
      const mark = this.markOf(task, cut)
      missing.push(...deletedSince(mark ?? entry, tail))
      // Every task takes a mark when the rewind begins, and that will be its first one since.
      if (!mark && entry.epoch === cut.epoch && entry.mark < cut.mark) return { ...entry, undo: 'nothing' }
      if (!mark || mark.previous >= cut.mark) {
        missing.push(`the marks of partition ${task} have expired`)
        return { ...entry, undo: 'nothing' }
      }
      const undoPlace = { topic: this.job.undoTopic, partition: task }
      if (mark.from[undoPlace.topic]! < this.starts[placeOf(undoPlace)]!)
        missing.push(`the undo entries of partition ${task} have expired`)
      const offsets = this.offsetsFor(
        tail,
        (place) => mark.offsets[place] ?? entry.firstOffsets[place]!,
        missing,
      )
      const stores = [...new Set([...entry.stores, ...mark.stores])]
      const voucher = mark.voucher === undefined ? entry.voucher : mark.voucher
      return {
        offsets,
        topics: entry.topics,
        stores,
        voucher,
        undo: { epoch: mark.epoch, mark: mark.mark, from: mark.from },
      }
    })
    return { cut, destinations: destinations.map(essentials), missing: [...new Set(missing)] }
  }

  /** With `skipMissing`, to the oldest records that are left. */
  toStart(skipMissing: boolean): Route {
    const missing: string[] = []
    const destinations = this.tails.map((tail): Destination => {
      const { entry, task, topics: existing } = tail
      const replaced = Object.keys(entry.topics).filter(
        (topic) => existing.get(topic)?.id !== entry.topics[topic],
      )
      const inputs = positionsIn(entry.offsets).map(({ topic }) => topic)
      if (!skipMissing) missing.push(...replaced.filter((topic) => inputs.includes(topic)).map(deleted))
      const first = (place: string, topic: string): number => {
        if (topic === this.job.shuffleTopic) return this.ends[placeOf({ topic, partition: task })]!
        const offset = replaced.includes(topic) ? 0 : entry.firstOffsets[place]!
        return skipMissing ? Math.max(offset, this.starts[place]!) : offset
      }
      const ids = Object.keys(entry.topics).flatMap((topic) =>
        existing.has(topic) && !(entry.retired.includes(topic) && replaced.includes(topic))
          ? [[topic, existing.get(topic)!.id] as const]
          : [],
      )
      return {
        offsets: this.offsetsFor(tail, first, missing),
        topics: Object.fromEntries(ids),
        stores: [],
        undo: 'everything',
      }
    })
    return { cut: null, destinations, missing: [...new Set(missing)] }
  }

  /** For a job with no state: to the first record of each input at or after the time. */
  async toExactly(time: number, skipMissing: boolean): Promise<Route> {
    const missing: string[] = []
    const destinations: Destination[] = []
    for (const tail of this.tails) {
      const { entry, topics } = tail
      const inputs = positionsIn(entry.offsets).filter(
        ({ topic }) => topic !== this.job.shuffleTopic && topics.has(topic),
      )
      missing.push(...deletedSince(entry, tail))
      const found = await this.job.engine.listOffsets(inputs, time)
      const moved = inputs.map((input, at) => {
        const [place, offset] = [placeOf(input), found[at]!]
        // If the oldest record is no earlier than the time, those that were deleted may not have been either.
        const cutOff = offset === this.starts[place] && offset > entry.firstOffsets[place]!
        if (cutOff && !skipMissing)
          missing.push(
            `${input.topic} partition ${input.partition} has lost its records before offset ${offset}`,
          )
        return [place, Math.max(Math.min(offset, input.offset), this.starts[place]!)] as const
      })
      destinations.push(
        essentials({
          ...entry,
          offsets: { ...entry.offsets, ...Object.fromEntries(moved) },
          undo: 'nothing',
        }),
      )
    }
    const rereadFrom = Object.fromEntries(destinations.flatMap(({ offsets }) => Object.entries(offsets)))
    const cut = { epoch: this.timeline.length, mark: Number.MAX_SAFE_INTEGER, rereadFrom }
    return {
      cut,
      destinations: destinations.map((each) => ({ ...each, undo: { rereadFrom } })),
      missing: [...new Set(missing)],
    }
  }

  private markOf(task: number, cut: Stamp): Mark | undefined {
    return this.marks[task]!.find(({ epoch, mark }) => epoch === cut.epoch && mark >= cut.mark)
  }

  private offsetsFor(
    { entry, topics }: TaskTail,
    offsetOf: (place: string, topic: string) => number,
    missing: string[],
  ): Offsets {
    const positions = positionsIn(entry.offsets).filter(({ topic }) => topics.has(topic))
    return Object.fromEntries(
      positions.map(({ topic, partition }) => {
        const place = placeOf({ topic, partition })
        const [offset, start] = [offsetOf(place, topic), this.starts[place]!]
        if (offset < start)
          missing.push(
            `${topic} partition ${partition} is needed from offset ${offset}, and now begins at ${start}`,
          )
        return [place, offset]
      }),
    )
  }
}

/** Says which of the inputs and tables that the task still uses are not the topics that they were then. */
function deletedSince(then: Standing, { entry, topics }: TaskTail): string[] {
  const written = entry.tables.filter((table) => !entry.retired.includes(table))
  const used = [...written, ...positionsIn(entry.offsets).map(({ topic }) => topic)]
  return used
    .filter((topic) => topic in then.topics && topics.get(topic)?.id !== then.topics[topic])
    .map(deleted)
}

function deleted(topic: string): string {
  return `the topic ${topic} has been deleted since`
}

function essentials({ offsets, topics, stores, voucher, undo }: Destination): Destination {
  return { offsets, topics, stores, voucher, undo }
}
