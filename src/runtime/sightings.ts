import { Fifo } from '../base/fifo.js'

let moments = 0

/** Goes up whenever a task of this thread hears of records that it did not know of. */
export function currentMoment(): number {
  return moments
}

/** When a task first heard that each record of one partition was in the log. */
export class Sightings {
  private readonly ends = new Fifo<{ readonly end: number; readonly moment: number }>()
  private end = -Infinity

  /** No offset before the one that precedes `position` will be asked about any more. */
  note(end: number, position: number): void {
    this.momentOf(position - 1)
    if (end > this.end) this.ends.push({ end: (this.end = end), moment: ++moments })
  }

  /** Offsets must be asked about in order. */
  momentOf(offset: number): number {
    const { ends } = this
    while (ends.size > 0 && ends.peek()!.end <= offset) ends.shift()
    return ends.peek()?.moment ?? Infinity
  }
}
