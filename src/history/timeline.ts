import type { Position } from '../ports/engine.js'
import type { Stamp } from '../state/undo-log.js'
import { placeOf, type Offsets } from './records.js'

export type { Stamp }

export const NO_STAMP: Stamp = { epoch: 0, mark: 0 }

/** The moment at which each task took its first mark of this number or higher. */
export interface Cut extends Stamp {
  /** A job with no state goes back by offsets alone. What came of the records from these on is given up. */
  readonly rereadFrom?: Offsets
}

/** For each rewind, oldest first, the cut that it went back to, or null for the start. */
export type Timeline = readonly (Cut | null)[]

/** Something that was done, and the record that it came of. */
export interface Deed extends Stamp {
  readonly source?: Position
}

/** Whether it is still part of the job's history, and has not been rewound. */
export function stands(timeline: Timeline, { epoch, mark, source }: Deed): boolean {
  let cut: Cut | null | undefined = { epoch: timeline.length, mark: Infinity }
  while (cut && cut.epoch > epoch) {
    cut = timeline[cut.epoch - 1]
    if (source && cut?.rereadFrom && source.offset >= (cut.rereadFrom[placeOf(source)] ?? Infinity))
      return false
  }
  return cut?.epoch === epoch && mark < cut.mark
}

/** Whether the present history passes through this cut. */
export function reaches(timeline: Timeline, { epoch, mark }: Stamp): boolean {
  return stands(timeline, { epoch, mark: mark - 1 })
}

export function precedes(a: Stamp, b: Stamp): boolean {
  return a.epoch < b.epoch || (a.epoch === b.epoch && a.mark < b.mark)
}
