import type { ChannelNode, Target } from '../contract.js'

export type Query = Readonly<Record<string, string | undefined>>

/** What a view is given. The signal aborts when it is left. */
export interface Visit {
  readonly query: Query
  readonly signal: AbortSignal
}

export function href(path: string, query: object = {}): string {
  const given = Object.entries(query as Query).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, value]],
  )
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path
}

export function jobHref({ job, region }: Target, tab = '', query: Query = {}): string {
  return href(`/jobs/${encodeURIComponent(job)}${tab && `/${tab}`}`, { region, ...query })
}

export function channelHref({ name, kind }: ChannelNode): string {
  return `/${kind === 'topic' ? 'topics' : 'tables'}/${encodeURIComponent(name)}`
}

/** The present view with another query. */
export function here(query: Query): string {
  return href(location.pathname, query)
}

export function go(url: string): void {
  history[url === location.pathname + location.search ? 'replaceState' : 'pushState'](null, '', url)
  redraw()
}

export function redraw(): void {
  dispatchEvent(new PopStateEvent('popstate'))
}
