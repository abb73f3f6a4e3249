import type { Letter, LetterChoice, Target } from '../contract.js'
import { act, read } from './api.js'
import { command, confirmed } from './commands.js'
import { h, type Child } from './dom.js'
import { counted, place, time, titleOf } from './format.js'
import { jobHref, redraw, type Visit } from './links.js'
import {
  card,
  contentOf,
  empty,
  field,
  folded,
  grid,
  link,
  loaded,
  pager,
  queryForm,
  type Column,
} from './widgets.js'

const SETTLING = {
  redrive: [
    'Redrive',
    'Redrove',
    'Each goes back into the job once, at the step that gave it up. Deploy the fix first.',
  ],
  drop: ['Drop', 'Dropped', 'The job gives them up for good. This cannot be undone.'],
} as const

export function lettersTab(target: Target, visit: Visit): Child {
  const { query, signal } = visit
  const choice = { ...target, key: query.key, error: query.error }
  const filtered = choice.key !== undefined || choice.error !== undefined
  const columns: Column<Letter>[] = [
    ['Key', ({ key }) => (key ? link(jobHref(target, 'key', { key }), key) : '(none)'), 'key'],
    ['Given up', ({ timestamp }) => time(timestamp), 'time'],
    ['Step', ({ step }) => step],
    ['Reason and record', letterOf, 'wide'],
    ['All of this key', ({ key }) => settleButtons({ ...choice, key: key ?? '' }, '')],
  ]
  const list = async (): Promise<Child> => {
    const page = await read('letters', { ...choice, skip: query.skip }, signal)
    if (page.total > 0) {
      const all = settleButtons(choice, filtered ? ' all that match' : ' all')
      return [all, grid(columns, page.items), pager(visit, page)]
    }
    return filtered
      ? empty('No dead letter matches', 'The key must be whole. The reason may be any part of one.')
      : empty('No dead letters', 'A message lands here if it keeps failing, or waits past its deadline.')
  }
  return card(
    'Dead letters, oldest first',
    queryForm(
      { region: target.region },
      'Filter',
      field('Key', 'key', visit),
      field('Reason contains', 'error', visit),
    ),
    loaded(signal, 'Reading the dead letters…', list),
  )
}

export function letterOf(letter: Letter): Child {
  return folded(
    h('bdi', {}, letter.reason),
    h('p', { class: 'muted' }, place(letter.source)),
    contentOf(letter),
  )
}

export function settleButtons(choice: LetterChoice, suffix: string): HTMLElement {
  return h(
    'div',
    { class: 'buttons' },
    command(`Redrive${suffix}`, '', () => settle('redrive', choice)),
    command(`Drop${suffix}`, 'danger', () => settle('drop', choice)),
  )
}

/** Counts them first, and then takes none that came later. */
async function settle(action: 'redrive' | 'drop', choice: LetterChoice): Promise<Child> {
  const [verb, done, consequence] = SETTLING[action]
  const { total, until } = await read('letters', choice)
  if (total === 0) return (redraw(), 'Those letters are settled already.')
  const which = [
    `Those of ${titleOf(choice)}`,
    choice.key !== undefined && (choice.key ? ` with the key "${choice.key}"` : ' with no key'),
    choice.error !== undefined && ` whose reason contains "${choice.error}"`,
  ]
  if (!(await confirmed(`${verb} ${counted(total, 'dead letter')}?`, [which, '. ', consequence], verb)))
    return
  const count = await act(action, { ...choice, until: String(until) })
  redraw()
  return `${done} ${counted(count, 'dead letter')} of ${titleOf(choice)}.`
}
