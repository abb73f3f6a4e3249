/** Where in a job's history something was done: after this many rewinds, and since this mark. */
export interface Stamp {
  readonly epoch: number
  /** Marks are numbered by the clock, in milliseconds. */
  readonly mark: number
}

export const NO_STAMP: Stamp = { epoch: 0, mark: 0 }

/**
 * For each rewind, oldest first, the cut that it went back to, or null for the start. A cut is the moment at
 * which each task took its first mark of that number or higher.
 */
export type Timeline = readonly (Stamp | null)[]

/** Whether what was done under this stamp is still part of the job's history, and has not been rewound. */
export function stands(timeline: Timeline, { epoch, mark }: Stamp): boolean {
  return mark < endOfEpoch(timeline, epoch)
}

/** The mark at which the present history leaves an epoch: -Infinity if it never passes through it. */
export function endOfEpoch(timeline: Timeline, epoch: number): number {
  let cut: Stamp | null | undefined = { epoch: timeline.length, mark: Infinity }
  while (cut && cut.epoch > epoch) cut = timeline[cut.epoch - 1]
  return cut?.epoch === epoch ? cut.mark : -Infinity
}

export function precedes(a: Stamp, b: Stamp): boolean {
  return a.epoch < b.epoch || (a.epoch === b.epoch && a.mark < b.mark)
}
