// What a task's owner tells `weir status`, in the note beside the task's offset.
import { hostname } from 'node:os'
import {
  noteText,
  RATE_WINDOW_MS,
  REPORT_FORMAT,
  type Note,
  type Progress,
  type Report,
} from '../history/records.js'
import type { NotedPosition, Position } from '../ports/engine.js'
import type { Task } from '../runtime/task.js'

const HOST = hostname()
const RESTORE_NOTE_MS = 500

/** Reports on a running task. It is asked at every commit, so its cost does not grow with the state. */
export class Reporter {
  /** How many records were read in each second of the window. */
  private readonly seconds: { readonly from: number; read: number }[] = []

  constructor(
    private readonly task: Task,
    private readonly memberId: string,
    private readonly openedAt = Date.now(),
  ) {}

  /** `read` counts the records since the last report. */
  report(read: number, at = Date.now()): Report {
    const { task, memberId } = this
    const held = task.workspace.parked.map((look) => look())
    const parked = held.reduce((sum, { count }) => sum + count, 0)
    const parkedSince = parked > 0 ? Math.min(...held.map(({ since }) => since ?? at)) : undefined
    const queued = task.waiting - parked + task.workspace.retrying.size
    const rate = this.rate(read, at)
    const owner = { memberId, host: HOST, pid: process.pid }
    return { format: REPORT_FORMAT, at, ...owner, rate, parked, parkedSince, queued }
  }

  private rate(read: number, at: number): number {
    const { seconds } = this
    const last = seconds.at(-1)
    if (last && at - last.from < 1000) last.read += read
    else seconds.push({ from: at, read })
    while (seconds[0]!.from <= at - RATE_WINDOW_MS) seconds.shift()
    const spanMs = Math.min(Math.max(at - this.openedAt, 1000), RATE_WINDOW_MS)
    return Math.round((seconds.reduce((sum, second) => sum + second.read, 0) * 1e5) / spanMs) / 100
  }
}

/** The progress of a thread's restores. It goes into each task's last note, whose offset stays where it is. */
export class RestoreNotes {
  private readonly news = new Map<number, NotedPosition>()
  /** A restore that is over by then costs no transaction. */
  private nextAt = Date.now() + RESTORE_NOTE_MS

  get dueAt(): number {
    return this.news.size > 0 ? this.nextAt : Infinity
  }

  set(position: Position, last: Note, restore: Progress): void {
    this.news.set(position.partition, { ...position, note: noteText({ ...last, restore }) })
  }

  /** Call it before the task can commit, or its offset would be taken back. */
  finished(partition: number): void {
    this.news.delete(partition)
  }

  take(now: number): NotedPosition[] {
    const notes = [...this.news.values()]
    this.news.clear()
    this.nextAt = now + RESTORE_NOTE_MS
    return notes
  }
}
