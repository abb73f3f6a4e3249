import type { JobNode, Status } from '../contract.js'
import { sparkline } from './charts.js'
import { h, patch, show, type Child } from './dom.js'
import { number, span, titleOf, UNKNOWN } from './format.js'
import { graphOf } from './graph.js'
import { channelHref, here, jobHref, type Visit } from './links.js'
import { live, targetOf } from './live.js'
import { badge, card, empty, grid, link, toneOf, waiting, type Column } from './widgets.js'

const COLUMNS: readonly Column<Status>[] = [
  ['Job', (status) => link(jobHref(targetOf(status)), titleOf(targetOf(status))), 'name'],
  ['State', (status) => [badge(toneOf(status), status.state), alarmsOf(status)]],
  [
    'Lag',
    (status) => [
      sparkline(live.historyOf(status), 'lag'),
      h('span', {}, number(status.lag?.records, status.lag?.exact)),
    ],
    'number trend',
  ],
  ['Behind', ({ lag }) => (lag?.records ? span(lag.ms) : UNKNOWN), 'number minor'],
  [
    'Rate/s',
    (status) => [sparkline(live.historyOf(status), 'rate'), h('span', {}, number(status.rate))],
    'number trend minor',
  ],
  ['Parked', (status) => countLink(status, 'parked', status.parked, 'warn'), 'number'],
  ['Dead letters', (status) => countLink(status, 'dead-letters', status.deadLetters, 'bad'), 'number'],
]

export function overviewView({ query, signal }: Visit): Child {
  const { jobs, channels } = live.outline!
  const body = h('div', { class: 'stack' })
  let shown = new AbortController()
  signal.addEventListener('abort', () => shown.abort())
  const draw = (): void => {
    shown.abort()
    shown = new AbortController()
    const matches = (name: string): boolean => name.toLowerCase().includes(filter.value.trim().toLowerCase())
    const chosen = jobs.filter(({ name, inputs, outputs }) => [name, ...inputs, ...outputs].some(matches))
    const tables = channels.filter(({ kind, name }) => kind !== 'topic' && matches(name))
    const advice =
      jobs.length > 0 ? 'Try a shorter filter.' : 'Give a file in `jobs/` an `export default job({ … })`.'
    show(
      body,
      chosen.length > 0 ? jobCards(chosen, shown.signal) : card(null, empty('No jobs', advice)),
      tables.length > 0 &&
        card(
          'Tables and sagas',
          h(
            'div',
            { class: 'buttons' },
            tables
              .sort((a, b) => a.name.localeCompare(b.name))
              .map((table) => link(channelHref(table), table.name, 'button')),
          ),
        ),
    )
  }
  const input = (): void => {
    history.replaceState(null, '', here({ filter: filter.value || undefined }))
    draw()
  }
  const label = 'Filter by job, topic or table'
  const filter = h('input', {
    id: 'filter',
    type: 'search',
    value: query.filter,
    placeholder: label,
    'aria-label': label,
    input,
  })
  draw()
  return [h('div', { class: 'heading' }, h('h1', {}, 'Overview'), filter), body]
}

export function topicView(name: string, { signal }: Visit): Child {
  const jobs = live.outline!.jobs.filter(({ inputs, outputs }) => [...inputs, ...outputs].includes(name))
  return [
    h('div', { class: 'heading' }, h('h1', {}, name), badge('plain', 'topic')),
    jobs.length > 0
      ? jobCards(jobs, signal)
      : card(null, empty('No job reads or writes it', 'The overview shows the topics that are in use.')),
    h('p', { class: 'muted' }, h('code', {}, `weir read ${name}`), ' prints its records.'),
  ]
}

function jobCards(jobs: readonly JobNode[], signal: AbortSignal): Child {
  const names = new Set(jobs.map(({ name }) => name))
  const table = h('div')
  live.watch(signal, () => {
    const { statuses, problem } = live
    if (statuses)
      patch(
        table,
        grid(
          COLUMNS,
          statuses.filter(({ job }) => names.has(job)),
        ),
      )
    else
      patch(
        table,
        problem
          ? empty('No status yet', 'It appears here as soon as the cluster answers.')
          : waiting('Asking the cluster…'),
      )
  })
  return [card('Flow', graphOf(jobs, signal)), card('Jobs', table)]
}

/** The state and the dead letters have columns of their own. */
function alarmsOf({ problems }: Status): Child {
  const texts = problems
    .filter(({ kind }) => kind !== 'stopped' && kind !== 'deadLetters')
    .map(({ text }) => text)
  return texts.length > 0 && h('span', { class: 'badge bad', title: texts.join('\n') }, 'needs attention')
}

function countLink(
  status: Status,
  tab: string,
  found: { count: number; exact?: boolean } | null,
  tone: string,
): Child {
  const text = number(found?.count, found?.exact)
  return found?.count ? link(jobHref(targetOf(status), tab), text, `badge ${tone}`) : text
}
