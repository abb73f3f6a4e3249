import type { Parked, Target } from '../contract.js'
import { read } from './api.js'
import { h, patch, type Child } from './dom.js'
import { place, span, time, UNKNOWN } from './format.js'
import { jobHref, type Visit } from './links.js'
import { live } from './live.js'
import { card, empty, grid, link, loaded, pager, type Column } from './widgets.js'

export function parkedTab(target: Target, visit: Visit): Child {
  const { query, signal } = visit
  const columns: Column<Parked>[] = [
    ['Key', ({ key }) => link(jobHref(target, 'key', { key }), key), 'key'],
    ['Waiting for', ({ since }) => span(Date.now() - since)],
    ['Since', ({ since }) => time(since), 'time'],
    ['Step', ({ step }) => step],
    ['Version', ({ version }) => String(version ?? UNKNOWN), 'number'],
    ['Record', ({ source }) => place(source), 'time'],
  ]
  const list = async (): Promise<Child> => {
    const page = await read('parked', { ...target, skip: query.skip }, signal)
    return page.total === 0
      ? empty('Nothing is parked', 'A message waits here for an earlier version, or for a row to join.')
      : [grid(columns, page.items), pager(visit, page)]
  }
  const first = async (): Promise<Child> => {
    const box = h('div', { class: 'stack' }, await list())
    // The banner reports a failure, and the list stays as it was.
    live.follow(signal, async () => patch(box, await list()))
    return box
  }
  return card('Parked messages, oldest first', loaded(signal, "Reading the job's state…", first))
}
