import type { JobNode, Status, Target } from '../contract.js'
import { act } from './api.js'
import { chart } from './charts.js'
import { command } from './commands.js'
import { h, patch, type Child } from './dom.js'
import { counted, number, span, titleOf, UNKNOWN } from './format.js'
import { graphOf } from './graph.js'
import { lettersTab } from './letters.js'
import { jobHref, redraw, type Visit } from './links.js'
import { live, targetOf } from './live.js'
import { parkedTab } from './parked.js'
import { rewindTab } from './rewind.js'
import { keyTab } from './why.js'
import { badge, card, empty, grid, notice, prose, toneOf, waiting } from './widgets.js'

type Tab = (target: Target, visit: Visit, job: JobNode) => Child

const TABS = new Map<
  string,
  readonly [title: string, view: Tab, count?: (status: Status) => number | undefined]
>([
  ['', ['Status', statusTab]],
  ['key', ['Key', keyTab]],
  ['parked', ['Parked', parkedTab, ({ parked }) => parked?.count]],
  ['dead-letters', ['Dead letters', lettersTab, ({ deadLetters }) => deadLetters?.count]],
  ['rewind', ['Rewind', rewindTab]],
])

/** Undefined if there is no such job or tab. */
export function jobView(name: string, tab: string, visit: Visit): Child {
  const job = live.outline!.jobs.find((job) => job.name === name)
  const view = TABS.get(tab)?.[1]
  if (!job || !view) return undefined
  const regions = (): string[] =>
    (live.statuses ?? []).flatMap(({ job, region }) => (job === name && region) || [])
  const target = { job: name, region: job.perRegion ? (visit.query.region ?? regions()[0]) : undefined }
  if (job.perRegion && target.region === undefined) {
    const box = h('div')
    live.watch(visit.signal, () => {
      if (regions().length > 0) return redraw()
      patch(
        box,
        live.statuses
          ? empty('It has run in no region', `Start \`weir run ${name} --region <name>\`.`)
          : waiting('Asking the cluster…'),
      )
    })
    return [h('h1', {}, name), card(null, box)]
  }

  const [state, tabs] = [
    h('span', { class: 'buttons' }),
    h('nav', { class: 'tabs', 'aria-label': 'Views of the job' }),
  ]
  const pausing = command('Pause', '', async () => {
    const paused = live.statusOf(target)?.state === 'paused'
    await act(paused ? 'resume' : 'pause', target)
    return `${paused ? 'Resumed' : 'Paused'} ${titleOf(target)}.`
  })
  live.watch(visit.signal, () => {
    const status = live.statusOf(target)
    pausing.textContent = status?.state === 'paused' ? 'Resume' : 'Pause'
    pausing.hidden = !status || status.state === 'never run'
    const regionLink = (region: string): Child =>
      h(
        'a',
        {
          class: 'button',
          href: jobHref({ job: name, region }, tab),
          'aria-current': region === target.region && 'true',
        },
        region,
      )
    patch(state, status && badge(toneOf(status), status.state), regions().map(regionLink))
    patch(
      tabs,
      [...TABS].map(([path, [title, , countOf]]) => {
        const count = status && countOf?.(status)
        const attributes = {
          id: `tab-${path}`,
          href: jobHref(target, path),
          'aria-current': path === tab && 'page',
        }
        return h('a', attributes, title, !!count && badge(path === 'parked' ? 'warn' : 'bad', number(count)))
      }),
    )
  })
  return [
    h(
      'div',
      { class: 'heading' },
      h('h1', {}, name),
      state,
      h('code', { class: 'muted push' }, job.file),
      pausing,
    ),
    tabs,
    view(target, visit, job),
  ]
}

function statusTab(target: Target, { signal }: Visit, job: JobNode): Child {
  const [top, bottom] = [h('div', { class: 'stack' }), h('div', { class: 'pair' })]
  const samples = () => {
    const status = live.statusOf(target)
    return status ? live.historyOf(status) : []
  }
  live.watch(signal, () => {
    const status = live.statusOf(target)
    patch(
      top,
      status
        ? [noticesOf(status), figuresOf(status)]
        : !live.statuses && !live.problem && waiting('Asking the cluster…'),
    )
    patch(bottom, status && detailsOf(status))
  })
  return [
    top,
    h(
      'div',
      { class: 'pair' },
      chart('Lag in records', 'lag', samples, signal),
      chart('Records a second', 'rate', samples, signal),
    ),
    card('Flow', graphOf([job], signal)),
    bottom,
  ]
}

function noticesOf({ problems, restore, rewind }: Status): Child {
  const progress = (text: string, { done, total }: { done: number; total: number }): Child =>
    notice(
      'busy',
      h('span', {}, text),
      h('progress', { value: total > 0 && done, max: total, 'aria-label': text }),
    )
  return [
    rewind && progress(`Rewinding to ${rewind.to}`, rewind),
    restore && progress('Restoring state', restore),
    problems.map(({ text }) => notice('warn', h('span', {}, prose(text)))),
  ]
}

function figuresOf(status: Status): Child {
  const { lag, rate, parked, queued, deadLetters } = status
  const figure = (title: string, value: string, note: string, tab?: string): Child =>
    h(
      tab ? 'a' : 'div',
      { class: 'card figure', href: tab && jobHref(targetOf(status), tab) },
      h('span', {}, title),
      h('strong', {}, value),
      h('span', {}, note),
    )
  return h(
    'div',
    { class: 'figures' },
    figure('Lag', number(lag?.records, lag?.exact), lag?.records ? `${span(lag.ms)} behind` : 'records'),
    figure('Rate', number(rate), 'records a second'),
    figure(
      'Parked',
      number(parked?.count),
      parked?.count ? `the oldest for ${span(parked.oldestMs)}` : 'messages',
      'parked',
    ),
    figure('Queued', number(queued), 'for a call or a retry'),
    figure(
      'Dead letters',
      number(deadLetters?.count, deadLetters?.exact),
      'not redriven or dropped',
      'dead-letters',
    ),
  )
}

function detailsOf({ job, inputs, members }: Status): Child {
  return [
    card(
      'Inputs',
      inputs.length === 0
        ? empty('Nothing read yet', 'They appear once the job has run.')
        : grid(
            [
              ['Topic', ({ topic }) => topic],
              ['Lag', ({ lag }) => number(lag.records, lag.exact), 'number'],
              ['Behind', ({ lag }) => (lag.records ? span(lag.ms) : UNKNOWN), 'number'],
              ['Expires in', ({ expiresInMs }) => span(expiresInMs), 'number'],
            ],
            inputs,
          ),
    ),
    card(
      'Members',
      members.length === 0
        ? empty('No members', `Start \`weir run ${job}\`.`)
        : grid(
            [
              ['Host', ({ host }) => host],
              ['Process', ({ pid }) => String(pid ?? UNKNOWN)],
              ['Tasks', ({ tasks }) => h('span', { title: tasks.join(', ') }, counted(tasks.length, 'task'))],
            ],
            members,
          ),
    ),
  ]
}
