// What every view shares: the project's outline and its jobs' status, kept fresh while the page is seen.
import type { Outline, Status, Target } from '../contract.js'
import { read, type Problem } from './api.js'

const POLL_MS = 2000
const HISTORY_MS = 15 * 60_000

export interface Sample {
  readonly at: number
  readonly lag: number | null
  readonly rate: number | null
}

class Live {
  outline: Outline | undefined
  /** The last that were known, if there is a `problem`. */
  statuses: readonly Status[] | undefined
  problem: Problem | undefined
  private readonly histories = new Map<string, Sample[]>()
  private readonly news = new EventTarget()
  private timer: number | undefined
  private round = 0

  /** Calls back now, and after each poll. */
  watch(signal: AbortSignal | undefined, changed: () => void): void {
    this.news.addEventListener('change', changed, { signal })
    changed()
  }

  /** Runs `refresh` after each poll that succeeds, unless it is still running. */
  follow(signal: AbortSignal, refresh: () => Promise<void>): void {
    let running = false
    const run = (): void => {
      if (running || this.problem) return
      running = true
      void refresh()
        .catch(() => {})
        .finally(() => (running = false))
    }
    this.news.addEventListener('change', run, { signal })
  }

  statusOf({ job, region }: Target): Status | undefined {
    return this.statuses?.find((status) => status.job === job && (region ?? status.region) === status.region)
  }

  historyOf({ job, region }: Status): Sample[] {
    const name = `${job} ${region}`
    if (!this.histories.has(name)) this.histories.set(name, [])
    return this.histories.get(name)!
  }

  async poll(): Promise<void> {
    clearTimeout(this.timer)
    const round = ++this.round
    try {
      const outline = await read('outline', {})
      if (round !== this.round) return
      if (outline.loadedAt !== this.outline?.loadedAt) {
        this.outline = outline
        this.problem = undefined
        this.news.dispatchEvent(new Event('change'))
      }
      const statuses = await read('status', {})
      if (round !== this.round) return
      for (const status of statuses) this.record(status)
      this.statuses = statuses
      this.problem = undefined
    } catch (error) {
      if (round !== this.round) return
      this.problem = error as Problem
    }
    if (this.problem?.kind !== 'token' && !document.hidden)
      this.timer = setTimeout(() => void this.poll(), POLL_MS)
    this.news.dispatchEvent(new Event('change'))
  }

  private record(status: Status): void {
    const { at, lag, rate } = status
    const samples = this.historyOf(status)
    const last = samples.at(-1)?.at ?? at - 1
    if (at <= last) return
    // A line must not be drawn across a time when nothing was looked at.
    if (at - last > 10 * POLL_MS) samples.push({ at: last + 1, lag: null, rate: null })
    samples.push({ at, lag: lag?.records ?? null, rate })
    while (samples[0]!.at < at - HISTORY_MS) samples.shift()
  }
}

export const live = new Live()

export function targetOf({ job, region }: Status): Target {
  return { job, region: region ?? undefined }
}
