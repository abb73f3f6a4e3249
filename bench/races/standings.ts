import { markdownTable, quantile, show } from '../report.js'
import type { Contender, Figure } from './race.js'

/** A figure with its results, as the JSON file has it. What was not measured is null. */
export interface Standing extends Figure {
  row: string
  rounds: Record<Contender, number[]>
  weir: number | null
  peer: number | null
  /** How many times better Weir is. Below 1, it is behind. */
  ratio: number | null
  met: boolean | null
}

export interface Report {
  machine: string
  scale: number
  standings: Standing[]
}

const orNull = (value: number) => (Number.isFinite(value) ? value : null)

export function standing(row: string, figure: Figure, rounds: Standing['rounds']): Standing {
  const { goal, better } = figure
  const [weir, peer] = [quantile(rounds.weir, 0.5), quantile(rounds.peer, 0.5)]
  const ratio = figure.noRatio ? null : orNull(better === 'higher' ? weir / peer : peer / weir)
  let met: boolean | null = null
  if (goal && 'times' in goal && ratio !== null) met = ratio >= goal.times
  if (goal && 'value' in goal && !Number.isNaN(weir))
    met = better === 'higher' ? weir >= goal.value : weir < goal.value
  return { row, ...figure, rounds, weir: orNull(weir), peer: orNull(peer), ratio, met }
}

export const showFigure = (value: number, { digits, unit }: Figure) => show(value, digits) + unit

/** Rounded down, so that a miss never reads as the goal. */
export const showRatio = (ratio: number) => `${show(Math.floor(ratio * 100 + 1e-9) / 100, 2)}x`

export function standingsTable(standings: Standing[]): string {
  const result = (one: Standing, side: Contender) => {
    const [median, rounds] = [one[side], one.rounds[side]]
    if (median === null) return ''
    const spread = [Math.min(...rounds), Math.max(...rounds)].map((value) => show(value, one.digits))
    return showFigure(median, one) + (rounds.length > 1 ? ` (${spread.join(' to ')})` : '')
  }
  const goalOf = (one: Standing) => {
    if (!one.goal) return ''
    if ('times' in one.goal) return `${one.goal.times}x`
    return `${one.better === 'higher' ? 'at least' : 'under'} ${show(one.goal.value)}${one.unit}`
  }
  return markdownTable([
    ['Row', 'Weir', 'Kafka Streams', 'Ratio', 'Goal', 'Met'],
    ...standings.map((one) => [
      one.label,
      result(one, 'weir'),
      result(one, 'peer'),
      one.ratio === null ? '' : showRatio(one.ratio),
      goalOf(one),
      one.met === null ? '' : one.met ? 'yes' : 'no',
    ]),
  ]).join('\n')
}
