// Shows the view that the URL names, and again when the project has been reloaded.
import { announce } from './commands.js'
import { byId, h, show, type Child } from './dom.js'
import { jobView } from './job.js'
import { go, type Visit } from './links.js'
import { live } from './live.js'
import { overviewView, topicView } from './overview.js'
import { signIn, startShell } from './shell.js'
import { tableView } from './table.js'
import { searchView } from './why.js'
import { card, empty, prose, waiting } from './widgets.js'

const main = byId('main')
let leaving = new AbortController()
let refusals = 0

function viewOf(visit: Visit): Child {
  const { outline, problem } = live
  if (problem?.kind === 'token') return signIn(refusals++ > 0)
  if (!outline) return !problem && waiting('Loading the project…')
  const [, section, name = '', tab = ''] = location.pathname.split('/')
  const channel = outline.channels.find((channel) => channel.name === name)
  if (section === '') return overviewView(visit)
  if (section === 'search') return searchView(visit)
  const view =
    section === 'jobs'
      ? jobView(name, tab, visit)
      : channel?.kind === 'topic'
        ? topicView(name, visit)
        : channel && tableView(channel, visit)
  return (
    view ?? [
      h('h1', {}, 'Not found'),
      card(
        null,
        empty(
          `No file that loads declares "${name}", or it has no such view`,
          'The overview shows all that the project has.',
        ),
      ),
    ]
  )
}

function render(): void {
  leaving.abort()
  const { signal } = (leaving = new AbortController())
  const { activeElement } = document
  const focused = main.contains(activeElement) ? activeElement!.id : undefined
  show(main, viewOf({ query: Object.fromEntries(new URLSearchParams(location.search)), signal }))
  document.title = `${main.querySelector('h1')?.textContent ?? 'Console'} · Weir`
  if (focused !== undefined) keepFocus(focused, signal)
}

/** The keyboard stays on a tab or a Next button, even one that is only there once its list has loaded. */
function keepFocus(id: string, signal: AbortSignal): void {
  main.focus({ preventScroll: true })
  const restore = (): void => {
    if (document.activeElement === main) document.getElementById(id)?.focus({ preventScroll: true })
  }
  const watching = new MutationObserver(restore)
  watching.observe(main, { childList: true, subtree: true })
  signal.addEventListener('abort', () => watching.disconnect())
  restore()
}

addEventListener('popstate', render)
addEventListener('click', (event) => {
  const url = (event.target as Element).closest('a')?.getAttribute('href')
  if (!url || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return
  event.preventDefault()
  if (url === '#main') return main.focus()
  go(url)
  scrollTo(0, 0)
})
document.addEventListener(
  'visibilitychange',
  () => void (!document.hidden && live.problem?.kind !== 'token' && live.poll()),
)

startShell()
let shownFor: unknown = null
let loadedAt: number | undefined
live.watch(undefined, () => {
  const { outline, problem } = live
  if (loadedAt !== undefined && outline!.loadedAt !== loadedAt)
    announce(
      'busy',
      prose(
        'The project was loaded again. Runners keep their old code until they are restarted, unless they have `--watch`.',
      ),
    )
  loadedAt = outline?.loadedAt
  const basis = problem?.kind === 'token' ? problem : (outline ?? problem?.kind)
  if (basis !== shownFor) render()
  shownFor = basis
})
void live.poll()
