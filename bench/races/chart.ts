// Draws the ratios that have a goal: `jiti bench/races/chart.ts [figures.json] [chart.svg]`.
import { readFileSync, writeFileSync } from 'node:fs'
import { showRatio, type Report } from './standings.js'

const [LEFT, PLOT, RIGHT, TOP, LINE, BOTTOM] = [330, 400, 70, 50, 26, 50]
const COLOURS = { met: '#1a7f37', ahead: '#bf8700', behind: '#cf222e' }

const escaped = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
const text = (x: number, y: number, anchor: string, content: string) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped(content)}</text>`
const upright = (x: number, from: number, to: number, style: string) =>
  `<path d="M${x} ${from}V${to}" ${style}/>`

/** Bars start at 1x on a scale of doublings, so twice as slow is as long as twice as fast. */
function chart({ machine, scale, standings }: Report): string {
  const bars = standings.flatMap(({ ratio, goal, ...rest }) =>
    ratio && goal ? [{ ...rest, ratio, goal }] : [],
  )
  if (bars.length === 0) throw new Error('The figures have no ratio to draw. Run both sides.')
  const powers = bars.flatMap(({ ratio, goal }) => [ratio, 'times' in goal ? goal.times : 1]).map(Math.log2)
  const [least, most] = [Math.floor(Math.min(0, ...powers)), Math.ceil(Math.max(1, ...powers))]
  const xOf = (ratio: number) => Math.round(LEFT + (PLOT * (Math.log2(ratio) - least)) / (most - least))
  const [width, end] = [LEFT + PLOT + RIGHT, TOP + LINE * bars.length]

  const grid = Array.from({ length: most - least + 1 }, (_, at) => 2 ** (least + at)).flatMap((ratio) => [
    upright(xOf(ratio), TOP, end, `stroke="${ratio === 1 ? '#57606a' : '#d8dee4'}"`),
    text(xOf(ratio), end + 16, 'middle', ratio < 1 ? `1/${1 / ratio}` : `${ratio}x`),
  ])
  const rows = bars.flatMap(({ label, ratio, goal, met }, at) => {
    const y = TOP + at * LINE
    const colour = COLOURS[ratio < 1 ? 'behind' : met ? 'met' : 'ahead']
    return [
      text(LEFT - 16, y + 17, 'end', label),
      `<path d="M${xOf(1)} ${y + LINE / 2}H${xOf(ratio)}" stroke="${colour}" stroke-width="16"/>`,
      ...('times' in goal
        ? [upright(xOf(goal.times), y + 2, y + LINE - 2, 'stroke="#000" stroke-width="2"')]
        : []),
      text(width - 10, y + 17, 'end', showRatio(ratio)),
    ]
  })
  const title = 'How many times better Weir is than Kafka Streams. A black mark is the goal.'
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${end + BOTTOM}" font-family="sans-serif" font-size="13" role="img">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(width / 2, 28, 'middle', title),
    ...grid,
    ...rows,
    text(width / 2, end + 40, 'middle', machine + (scale === 1 ? '' : `, at ${scale} of full size`)),
    '</svg>\n',
  ].join('\n')
}

const [figures = '.cache/races.json', out = 'docs/speed.svg'] = process.argv.slice(2)
writeFileSync(out, chart(JSON.parse(readFileSync(figures, 'utf8')) as Report))
