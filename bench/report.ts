import type { Measurement } from './measure.js'
import { SIDES, type SideName } from './sides.js'

export type Results = Map<SideName, Measurement[]>

export const show = (value: number, digits = 0) =>
  Number.isNaN(value)
    ? 'n/a'
    : value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits })

function median(runs: Measurement[], figure: keyof Measurement): number {
  const values = runs.map((run) => run[figure]).sort((a, b) => a - b)
  if (values.some(Number.isNaN)) return NaN
  const middle = (values.length - 1) / 2
  return (values[Math.floor(middle)]! + values[Math.ceil(middle)]!) / 2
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
