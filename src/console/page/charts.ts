import { h, svg, type Child } from './dom.js'
import { number } from './format.js'
import { live, type Sample } from './live.js'
import { card } from './widgets.js'

type Measure = 'lag' | 'rate'

const HEIGHT = 170
const LEAST_SECONDS = 60
const SPARK_SAMPLES = 30
const compact = new Intl.NumberFormat('en', { notation: 'compact' })
const clock = new Intl.DateTimeFormat('sv', { timeStyle: 'medium' })

export function chart(
  title: string,
  measure: Measure,
  samples: () => readonly Sample[],
  signal: AbortSignal,
): Child {
  const box = h('div', { class: `chart ${measure}`, role: 'img', 'aria-label': `Chart: ${title}` })
  // A canvas knows no CSS, so the theme's colours are looked up at each drawing.
  const colour = (property: 'color' | 'caretColor' | 'borderTopColor' | 'outlineColor') => () =>
    getComputedStyle(box)[property]
  const axis = {
    stroke: colour('color'),
    grid: { stroke: colour('borderTopColor'), width: 1 },
    ticks: { show: false },
  }
  const plot = new uPlot(
    {
      width: 300,
      height: HEIGHT,
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { range: () => timeRange(samples()) },
        y: { range: (_, __, max) => [0, Math.max(max * 1.15 || 0, 4)] },
      },
      axes: [
        {
          ...axis,
          size: 28,
          space: 90,
          values: (_, ticks) => ticks.map((tick) => clock.format(tick * 1000)),
        },
        { ...axis, size: 48, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) },
      ],
      series: [
        { label: 'At', value: (_, at) => (at ? clock.format(at * 1000) : number(null)) },
        {
          label: title,
          stroke: colour('caretColor'),
          fill: colour('outlineColor'),
          width: 2,
          points: { show: false },
          value: (_, value) => number(value),
        },
      ],
    },
    [[], []],
    box,
  )
  const sizing = new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: HEIGHT }))
  sizing.observe(box)
  signal.addEventListener('abort', () => (sizing.disconnect(), plot.destroy()))
  live.watch(signal, () =>
    plot.setData([samples().map(({ at }) => at / 1000), samples().map((sample) => sample[measure])]),
  )
  return card(title, box)
}

function timeRange(samples: readonly Sample[]): [number, number] {
  const end = (samples.at(-1)?.at ?? Date.now()) / 1000
  return [Math.min((samples[0]?.at ?? Infinity) / 1000, end - LEAST_SECONDS), end]
}

/** The last minute, small enough for a table's row. */
export function sparkline(samples: readonly Sample[], measure: Measure): Child {
  const values = samples.slice(-SPARK_SAMPLES).flatMap((sample) => sample[measure] ?? [])
  const top = Math.max(...values, 1)
  const points = values.map(
    (value, at) => `${2 * (SPARK_SAMPLES - values.length + at)},${17 - (16 * value) / top}`,
  )
  return svg(
    'svg',
    { class: `spark ${measure}`, width: 2 * SPARK_SAMPLES, height: 18, 'aria-hidden': 'true' },
    svg('polyline', { points: points.join(' ') }),
  )
}
