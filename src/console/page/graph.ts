import type { JobNode, Status } from '../contract.js'
import { h, patch, svg, type Child } from './dom.js'
import { number } from './format.js'
import { layOut, type Edge, type Spot } from './layout.js'
import { channelHref, jobHref } from './links.js'
import { live } from './live.js'
import { toneOf } from './widgets.js'

const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [196, 44, 264, 54, 26]
const MOST_CHARACTERS = 22
const LEAST_SCALE = 0.72
/** A job and its table often have one name. No topic's name has a space. */
const JOB = 'job '

/** The jobs with what they read and write. Pointing at a node, or focusing it, lights its edges. */
export function graphOf(jobs: readonly JobNode[], signal: AbortSignal): HTMLElement {
  const edges = jobs.flatMap(({ name, inputs, outputs }): Edge[] => [
    ...inputs.map((input) => [input, JOB + name] as const),
    ...outputs.map((output) => [JOB + name, output] as const),
  ])
  const spots = layOut(edges)
  const paths = edges.map(([from, to]) => svg('path', { d: curve(spots.get(from)!, spots.get(to)!) }))
  const nodes = svg('g', {})
  live.watch(signal, () =>
    patch(
      nodes,
      [...spots].map(([id, spot]) => nodeOf(id, spot)),
    ),
  )
  const light = ({ type, target }: Event): void => {
    const id = type.endsWith('out') ? undefined : (target as Element).closest('a')?.dataset.node
    edges.forEach((edge, at) => paths[at]!.classList.toggle('lit', id !== undefined && edge.includes(id)))
  }
  const corners = [...spots.values()].map(cornerOf)
  const width = Math.max(0, ...corners.map(([x]) => x)) + WIDTH + MARGIN
  const height = Math.max(0, ...corners.map(([, y]) => y)) + HEIGHT + 8
  const listeners = { mouseover: light, mouseout: light, focusin: light, focusout: light }
  const picture = svg(
    'svg',
    { width, viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': 'Topics, jobs and tables' },
    svg('g', { class: 'edges' }, paths),
    nodes,
  )
  picture.style.minWidth = `${width * LEAST_SCALE}px`
  const box = h('div', { class: 'graph scroll', ...listeners }, picture)
  // Where it is too wide even so, the jobs matter more than the topics to their left.
  requestAnimationFrame(
    () => (box.scrollLeft = Math.min((box.scrollWidth - box.clientWidth) / 2, COLUMN / 2)),
  )
  return box
}

function cornerOf({ column, row }: Spot): [x: number, y: number] {
  return [MARGIN + column * COLUMN, 8 + row * ROW]
}

function curve(from: Spot, to: Spot): string {
  const [[x0, y0], [x1, y1]] = [cornerOf(from), cornerOf(to)]
  const [start, end, level, target] = [x0 + WIDTH, x1 - 2, y0 + HEIGHT / 2, y1 + HEIGHT / 2]
  const arrow = `M${end - 5} ${target - 4}l5 4l-5 4`
  if (to.column === from.column + 1)
    return `M${start} ${level}C${start + 34} ${level} ${end - 40} ${target} ${end} ${target}${arrow}`
  // A longer edge, or one that goes back, keeps to the lane between two rows.
  const lane = y1 + HEIGHT + (ROW - HEIGHT) / 2
  const [out, back] = to.column > from.column ? [start + 60, end - 60] : [start, end]
  return (
    `M${start} ${level}C${start + 28} ${level} ${start + 28} ${lane} ${out} ${lane}H${back}` +
    `C${end - 28} ${lane} ${end - 28} ${target} ${end} ${target}${arrow}`
  )
}

function nodeOf(id: string, spot: Spot): Child {
  const channel = live.outline!.channels.find(({ name }) => name === id)
  const name = id.startsWith(JOB) ? id.slice(JOB.length) : id
  const statuses = channel ? [] : (live.statuses ?? []).filter(({ job }) => job === name)
  const worst = statuses.find(({ problems }) => problems.length > 0) ?? statuses[0]
  const label =
    name.length > MOST_CHARACTERS ? `${name.slice(0, 9)}…${name.slice(10 - MOST_CHARACTERS)}` : name
  return svg(
    'a',
    {
      href: channel ? channelHref(channel) : jobHref({ job: name, region: worst?.region ?? undefined }),
      class: channel
        ? channel.kind
        : `job ${!worst ? 'plain' : worst.deadLetters?.count ? 'bad' : toneOf(worst)}`,
      transform: `translate(${cornerOf(spot).join()})`,
      'data-node': id,
    },
    svg('title', {}, `${channel?.kind ?? 'job'} ${name}`),
    svg('rect', {
      width: WIDTH,
      height: HEIGHT,
      rx: channel?.kind === 'topic' ? HEIGHT / 2 : channel ? 2 : 8,
    }),
    svg('text', { x: 16, y: 19, class: 'name' }, label),
    svg('text', { x: 16, y: 35 }, channel?.kind ?? (worst ? captionOf(worst) : 'job')),
  )
}

function captionOf({ state, deadLetters, parked, lag, rate }: Status): string {
  if (deadLetters?.count) return `${state} · ${number(deadLetters.count)} dead`
  if (parked?.count) return `${state} · ${number(parked.count)} parked`
  if (lag?.records) return `${state} · lag ${number(lag.records)}`
  return rate ? `${state} · ${number(rate)}/s` : state
}
