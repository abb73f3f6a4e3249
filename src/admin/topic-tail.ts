import type { Engine } from '../ports/engine.js'
import { rangesOf, scan } from '../ports/scan.js'
import type { RecordCursor } from '../records/record-cursor.js'

/** Keeps a copy of a compacted topic up to date, reading each record once for as long as that is safe. */
export class TopicTail {
  private identity = ''
  private offsets: number[] = []
  private currentAt = 0
  private turn: Promise<unknown> = Promise.resolve()

  /** `take` may throw `Pending`. `clear` is called before the topic is read from its start. */
  constructor(
    private readonly topic: string,
    private readonly take: (at: RecordCursor, partition: number) => void,
    private readonly clear: () => void,
  ) {}

  /** Runs `work` once all earlier work has ended. Call `catchUp` and `restart` only from there. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.turn.then(work)
    this.turn = done.catch(() => {})
    return done
  }

  restart(): void {
    this.offsets = []
    this.clear()
  }

  /** A topic that does not exist is empty. One that is interrupted goes on where it was. */
  async catchUp(engine: Engine): Promise<void> {
    const startedAt = Date.now()
    const topic = (await engine.describeTopics([this.topic])).get(this.topic)
    if (!topic) return this.restart()
    const ranges = await rangesOf(engine, topic)
    const identity = [topic.id, ...ranges.map(({ offset }) => topic.expires && offset)].join()
    const mayMissDeletes = startedAt - this.currentAt > topic.deleteRetentionMs
    const outside = ranges.some(({ partition, offset, end }) => {
      const next = this.offsets[partition] ?? offset
      return next < offset || next > end
    })
    if (identity !== this.identity || mayMissDeletes || outside) {
      this.restart()
      this.identity = identity
      this.currentAt = startedAt
    }
    for (const range of ranges) {
      const { partition, end } = range
      await scan(engine, { ...range, offset: this.offsets[partition] ?? range.offset }, (at) => {
        this.take(at, partition)
        this.offsets[partition] = at.offset + 1
      })
      this.offsets[partition] = end
    }
    this.currentAt = startedAt
  }
}
