import type { Content, Page, Status } from '../contract.js'
import type { Problem } from './api.js'
import { h, show, type Child } from './dom.js'
import { indented, number } from './format.js'
import { go, here, type Query, type Visit } from './links.js'

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'plain'
export type Column<Item> = readonly [title: string, cell: (item: Item) => Child, style?: string]

/** Weir's own messages put commands in backticks. */
export function prose(text: string): Child {
  return text.split('`').map((part, at) => (at % 2 ? h('code', {}, part) : part))
}

export function notice(tone: Tone, ...children: Child[]): HTMLElement {
  return h('div', { class: `notice ${tone}` }, children)
}

export function badge(tone: Tone, text: string): HTMLElement {
  return h('span', { class: `badge ${tone}` }, text)
}

export function toneOf({ state, problems }: Status): Tone {
  if (state === 'running') return 'good'
  if (state === 'unknown') return 'bad'
  if (state !== 'no members' && state !== 'never run') return state === 'paused' ? 'warn' : 'busy'
  // One that runs on request is not expected to have members.
  return problems.some(({ kind }) => kind === 'stopped') ? 'warn' : 'plain'
}

export function card(title: Child, ...children: Child[]): HTMLElement {
  return h('section', { class: 'card' }, title && h('h2', {}, title), children)
}

export function empty(title: string, advice: string): HTMLElement {
  return h('div', { class: 'empty' }, h('strong', {}, title), h('p', {}, prose(advice)))
}

export function waiting(text: string): HTMLElement {
  return h('p', { class: 'waiting', role: 'status' }, text)
}

export function link(url: string, text: Child, style?: string): HTMLElement {
  return h('a', { href: url, class: style }, text)
}

export function grid<Item>(columns: readonly Column<Item>[], items: readonly Item[]): HTMLElement {
  const head = columns.map(([title, , style]) => h('th', { scope: 'col', class: style }, title))
  const row = (item: Item): Child =>
    h(
      'tr',
      {},
      columns.map(([, cell, style]) => h('td', { class: style }, cell(item))),
    )
  return h(
    'div',
    { class: 'scroll' },
    h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, items.map(row))),
  )
}

export function contentOf({ json, error }: Content): Child {
  return [
    error !== undefined && notice('bad', `It cannot be decoded: ${error}`),
    json !== undefined && h('pre', {}, indented(json)),
  ]
}

export function folded(summary: Child, ...children: Child[]): HTMLElement {
  return h('details', {}, h('summary', {}, summary), children)
}

/** Shows that it is loading, then what `load` gives or why it failed. */
export function loaded(signal: AbortSignal, doing: string, load: () => Promise<Child>): HTMLElement {
  const box = h('div', { class: 'stack' })
  const attempt = (): void => {
    show(box, waiting(doing))
    load().then(
      (child) => show(box, child),
      ({ message }: Problem) => {
        const again = h('button', { click: attempt }, 'Try again')
        if (!signal.aborted) show(box, notice('bad', h('span', { role: 'alert' }, prose(message)), again))
      },
    )
  }
  attempt()
  return box
}

export function turn(text: string, url: string | false): HTMLElement {
  return h('a', { id: `turn-${text}`, class: 'button', href: url, 'aria-disabled': !url && 'true' }, text)
}

export function pager({ query }: Visit, { items, skip, limit, total }: Page<unknown>): HTMLElement {
  const at = (first: number): string => here({ ...query, skip: first > 0 ? String(first) : undefined })
  const more = skip + items.length < total
  return h(
    'nav',
    { class: 'pager', 'aria-label': 'Pages' },
    h('span', {}, `${number(skip + 1)} to ${number(skip + items.length)} of ${number(total)}`),
    total > limit && [
      turn('Previous', skip > 0 && at(skip - limit)),
      turn('Next', more && at(skip + limit)),
      turn('Last', more && at(Math.floor((total - 1) / limit) * limit)),
    ],
  )
}

export function field(label: string, name: string, { query }: Visit, more: Query = {}): HTMLElement {
  const input = h('input', {
    id: `field-${name}`,
    name,
    value: query[name],
    autocomplete: 'off',
    spellcheck: 'false',
    ...more,
  })
  return h('label', {}, h('span', {}, label), input)
}

/** Its fields go into the view's URL, beside `kept`. */
export function queryForm(kept: Query, button: string, ...fields: Child[]): HTMLElement {
  const submit = (event: Event): void => {
    event.preventDefault()
    const given = [...new FormData(form)].filter(([, value]) => value !== '')
    go(here({ ...kept, ...(Object.fromEntries(given) as Query) }))
  }
  const form = h('form', { class: 'fields', submit }, fields, h('button', { id: 'apply' }, button))
  return form
}
