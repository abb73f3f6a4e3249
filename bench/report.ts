import type { Measurement } from './measure.js'
import { SIDES, type SideName } from './sides.js'

export type Results = Map<SideName, Measurement[]>

export const show = (value: number, digits = 0) =>
  Number.isNaN(value)
    ? 'n/a'
    : value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits })

/** The value that this share of the values lies below. NaN if there are none, or one is NaN. */
export function quantile(values: readonly number[], share: number): number {
  if (values.some(Number.isNaN)) return NaN
  const sorted = values.toSorted((a, b) => a - b)
  const at = (sorted.length - 1) * share
  return (sorted[Math.floor(at)]! + sorted[Math.ceil(at)]!) / 2
}

function median(runs: Measurement[], figure: keyof Measurement): number {
  return quantile(
    runs.map((run) => run[figure]),
    0.5,
  )
}

export function describeRun(run: Measurement): string {
  return (
    `${show(run.rate)} events a second (${show(run.steadyRate)} after the first commit, at ` +
    `${show(run.firstCommitSeconds, 1)} s), ${show(run.cpuMicrosPerEvent, 2)} µs, ${show(run.peakMegabytes)} MB`
  )
}

/** The first row is the heading. */
export function markdownTable([heading, ...rows]: string[][]): string[] {
  const widths = heading!.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => row[column]!.length)),
  )
  return [heading!, widths.map((width) => '-'.repeat(width)), ...rows].map(
    (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`,
  )
}

/** The medians as a Markdown table, and how Weir compares. */
export function summary(results: Results): string {
  const rows = [
    ['', 'Events a second', 'Slowest to fastest', 'After the first commit', 'CPU an event', 'Peak memory'],
    ...[...results].map(([side, runs]) => {
      const rates = runs.map((run) => run.rate)
      return [
        SIDES[side].label,
        show(median(runs, 'rate')),
        `${show(Math.min(...rates))} to ${show(Math.max(...rates))}`,
        show(median(runs, 'steadyRate')),
        `${show(median(runs, 'cpuMicrosPerEvent'), 2)} µs`,
        `${show(median(runs, 'peakMegabytes'))} MB`,
      ]
    }),
  ]
  const lines = markdownTable(rows)

  const weir = results.get('weir')
  for (const [side, runs] of results) {
    if (!weir || side === 'weir') continue
    const ratio = (figure: keyof Measurement) => show(median(weir, figure) / median(runs, figure), 2)
    lines.push(
      '',
      `Weir against ${SIDES[side].label}: ${ratio('rate')}x (${ratio('steadyRate')}x after the first commit)`,
    )
  }
  return lines.join('\n')
}

export function jsonLine(results: Results): string {
  const rates = [...results].map(([side, runs]) => [SIDES[side].jsonName, Math.round(median(runs, 'rate'))])
  return JSON.stringify(Object.fromEntries(rates))
}
