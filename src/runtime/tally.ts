import { FIGURES, type Figure } from '../operators/step.js'

export type Figures = Record<Figure, number>

export function noFigures(): Figures {
  return Object.fromEntries(FIGURES.map((figure) => [figure, 0])) as Figures
}

export function addFigures(total: Figures, more: Figures): Figures {
  for (const figure of FIGURES) total[figure] += more[figure]
  return total
}

const INDEX = new Map(FIGURES.map((figure, index) => [figure, index]))

/** Counts what a task does. The counts of the work in hand can be taken back. */
export class Tally {
  /** Records taken from the inputs, which are never taken back. */
  read = 0
  private readonly counts = FIGURES.map(() => 0)
  private readonly recent: number[] = []
  private recentCount = 0
  private lastFigure: Figure = FIGURES[0]
  private lastIndex = 0

  add(figure: Figure): void {
    if (figure !== this.lastFigure) this.lastIndex = INDEX.get((this.lastFigure = figure))!
    this.counts[this.lastIndex]!++
    this.recent[this.recentCount++] = this.lastIndex
  }

  keep(): void {
    this.recentCount = 0
  }

  undo(): void {
    while (this.recentCount > 0) this.counts[this.recent[--this.recentCount]!]!--
  }

  /** The counts since the last call. */
  take(): Figures {
    const figures = {
      ...Object.fromEntries(FIGURES.map((figure, at) => [figure, this.counts[at]])),
      read: this.read,
    }
    this.counts.fill((this.read = 0))
    this.keep()
    return figures as Figures
  }
}
