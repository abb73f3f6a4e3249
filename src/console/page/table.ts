import type { ChannelNode, Row, Rows } from '../contract.js'
import { read } from './api.js'
import { h, type Child } from './dom.js'
import { counted, number, time } from './format.js'
import { here, href, jobHref, type Visit } from './links.js'
import { live } from './live.js'
import { SAGA_COLUMNS, sagaWord } from './saga.js'
import {
  badge,
  card,
  contentOf,
  empty,
  field,
  folded,
  grid,
  link,
  loaded,
  queryForm,
  turn,
  type Column,
} from './widgets.js'

/** The page before each one that has been reached, as a page knows only the next. */
const earlier = new Map<string, string>()

export function tableView({ name, kind }: ChannelNode, visit: Visit): Child {
  const {
    query: { prefix, after, status },
    signal,
  } = visit
  const owner = live.outline!.jobs.find(({ outputs }) => outputs.includes(name))
  const keyOf = ({ key }: Row): Child =>
    key
      ? link(owner ? jobHref({ job: owner.name }, 'key', { key }) : href('/search', { key }), key)
      : '(none)'
  const list = async (): Promise<Child> => {
    const page = await read('rows', { table: name, prefix, after, status }, signal)
    const columns = [
      ['Key', keyOf, 'key'] as const,
      ...(kind === 'saga' ? SAGA_COLUMNS : columnsOf(page.rows)),
    ]
    const nothing =
      (prefix ?? after ?? status) === undefined
        ? empty(
            'No rows yet',
            owner
              ? `They appear as \`weir run ${owner.name}\` writes them.`
              : `\`weir publish ${name}\` writes some.`,
          )
        : empty('No row matches', 'Keys are matched from their start, and case counts.')
    return [
      kind === 'saga' && statusChoices(page, visit),
      page.rows.length > 0 ? [grid(columns, page.rows), rowPager(page, visit)] : nothing,
    ]
  }
  return [
    h(
      'div',
      { class: 'heading' },
      h('h1', {}, name),
      badge('plain', kind),
      owner &&
        h('span', { class: 'muted push' }, 'Written by ', link(jobHref({ job: owner.name }), owner.name)),
    ),
    card(
      null,
      queryForm({ status }, 'Find', field('Key starts with', 'prefix', visit)),
      loaded(signal, 'Reading the table, which takes longest the first time…', list),
    ),
  ]
}

function columnsOf(rows: readonly Row[]): Column<Row>[] {
  const names = new Set(rows.flatMap(({ fields }) => fields.map(([name]) => name)))
  const fieldColumn = (name: string): Column<Row> => [
    name,
    ({ fields }) => fields.find(([own]) => own === name)?.[1],
    'data',
  ]
  return [
    ...[...names].map(fieldColumn),
    [
      'Row',
      (row) =>
        folded(
          row.error === undefined ? 'JSON' : badge('bad', 'undecodable'),
          h('p', { class: 'muted' }, `Written ${time(row.timestamp)}`),
          contentOf(row),
        ),
    ],
  ]
}

function statusChoices({ counts }: Rows, { query }: Visit): Child {
  const statuses = ['needs_attention', 'running', 'compensating', 'compensated', 'completed', 'unstarted']
  const choice = (status: string | undefined): Child => {
    const count = counts && ` ${number(status ? (counts.groups[status] ?? 0) : counts.all)}`
    const attributes = {
      id: `status-${status}`,
      class: 'button',
      href: here({ prefix: query.prefix, status }),
      'aria-current': status === query.status && 'true',
    }
    return h('a', attributes, sagaWord(status ?? 'all'), h('span', { class: 'muted' }, count))
  }
  return h('nav', { class: 'buttons', 'aria-label': 'Sagas by status' }, [undefined, ...statuses].map(choice))
}

function rowPager({ rows, next, counts }: Rows, { query }: Visit): Child {
  const [first, present] = [here({ ...query, after: undefined }), here(query)]
  const following = next !== null && here({ ...query, after: next })
  if (following) earlier.set(following, present)
  const total = query.status ? counts?.groups[query.status] : counts?.all
  return h(
    'nav',
    { class: 'pager', 'aria-label': 'Pages' },
    h(
      'span',
      {},
      total === undefined ? counted(rows.length, 'row') : `${rows.length} of ${counted(total, 'row')}`,
    ),
    (following || query.after) && [
      turn('First', !!query.after && first),
      turn('Previous', earlier.get(present) ?? false),
      turn('Next', following),
    ],
  )
}
