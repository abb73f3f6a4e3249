import { FIGURES, type Figure } from '../operators/step.js'

export type Figures = Record<Figure, number>

export function noFigures(): Figures {
  return Object.fromEntries(FIGURES.map((figure) => [figure, 0])) as Figures
}

export function addFigures(total: Figures, more: Figures): Figures {
  for (const figure of FIGURES) total[figure] += more[figure]
  return total
}

/** Counts what a task does. The counts of the work in hand can be taken back. */
export class Tally {
  private figures = noFigures()
  private readonly recent: Figure[] = []
  private recentCount = 0

  add(figure: Figure, undoable = true): void {
    this.figures[figure]++
    if (undoable) this.recent[this.recentCount++] = figure
  }

  keep(): void {
    this.recentCount = 0
  }

  undo(): void {
    while (this.recentCount > 0) this.figures[this.recent[--this.recentCount]!]--
  }

  /** The counts since the last call. */
  take(): Figures {
    const { figures } = this
    this.figures = noFigures()
    this.keep()
    return figures
  }
}
