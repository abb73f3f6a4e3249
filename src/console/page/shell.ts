// What is around every view: the search box, the theme, and news of the project and the cluster.
import { keepToken } from './api.js'
import { byId, h, patch, type Child } from './dom.js'
import { time } from './format.js'
import { go, href } from './links.js'
import { live } from './live.js'
import { card, notice, prose } from './widgets.js'

const THEME = 'weir-theme'
const HEADLINES = {
  outage: 'The cluster cannot be reached.',
  gone: 'The connection is lost.',
  refused: 'There is a problem.',
  internal: 'There is a problem.',
}

export function startShell(): void {
  const key = byId('key') as HTMLInputElement
  byId('search').addEventListener('submit', (event) => {
    event.preventDefault()
    // A pasted key often brings a space along. A job's Key view takes one as it is.
    go(href('/search', { key: key.value.trim() || undefined }))
  })
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return
    event.preventDefault()
    key.focus()
    key.select()
  })
  startTheme()
  live.watch(undefined, () => {
    const { outline, problem } = live
    patch(byId('project'), outline && [h('strong', {}, outline.name), ` on ${outline.engine}`])
    patch(byId('banners'), problem?.kind !== 'token' && banners())
    document.body.classList.toggle('stale', problem !== undefined)
  })
}

function startTheme(): void {
  const root = document.documentElement
  root.dataset.theme = localStorage.getItem(THEME) ?? ''
  byId('theme').addEventListener('click', () => {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
    const other = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark'
    localStorage.setItem(THEME, (root.dataset.theme = other === system ? '' : other))
    void live.poll()
  })
}

function banners(): Child {
  const { outline, problem, statuses } = live
  const banner = (headline: string, text: string, advice: string): Child =>
    notice('bad', h('span', {}, h('strong', {}, headline), ' ', prose(text), '\n', advice))
  const shown = statuses?.[0] ? ` The figures are from ${time(statuses[0].at)}.` : ''
  return [
    problem &&
      problem.kind !== 'token' &&
      banner(HEADLINES[problem.kind], problem.message, `This page keeps trying.${shown}`),
    outline?.faults.map((fault) =>
      banner('A job does not load.', fault, 'Fix the file, and it comes back by itself.'),
    ),
  ]
}

export function signIn(again: boolean): Child {
  const token = h('input', {
    type: 'password',
    required: true,
    autocomplete: 'off',
    pattern: '\\s*[!-~]+\\s*',
  })
  const submit = (event: Event): void => {
    event.preventDefault()
    keepToken(token.value.trim())
    void live.poll()
  }
  queueMicrotask(() => token.focus())
  return [
    h('h1', {}, 'Sign in'),
    card(
      null,
      again && notice('bad', h('span', { role: 'alert' }, 'That is not the token.')),
      h(
        'p',
        {},
        prose('Give the token that the console was started with, in `WEIR_CONSOLE_TOKEN` or `--token`.'),
      ),
      h(
        'form',
        { class: 'fields', submit },
        h('label', {}, h('span', {}, 'Token'), token),
        h('button', {}, 'Sign in'),
      ),
    ),
  ]
}
