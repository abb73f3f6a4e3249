import type { Track } from './track.js'

export type Contender = 'weir' | 'peer'

/** A line of the table. */
export interface Figure {
  label: string
  /** It follows the number, as in `' ms'`. */
  unit: string
  digits?: number
  better: 'higher' | 'lower'
  /** For a figure that is the same on any side that keeps up. */
  noRatio?: true
  /** How many times better than the peer Weir must be, or the value that it must reach. */
  goal?: { times: number } | { value: number }
}

export interface Race<Name extends string = string> {
  figures: Record<Name, Figure>
  /** Writes what both sides read, and returns a function that runs one of them and checks its output. */
  prepare(track: Track): Promise<(side: Contender) => Promise<Record<Name, number>>>
}

/** Ties the names of the figures to those that a run returns. */
export const race = <Name extends string>(definition: Race<Name>): Race => definition

export const rateFigure = (label: string, times: number): Figure => ({
  label,
  unit: '/s',
  better: 'higher',
  goal: { times },
})
