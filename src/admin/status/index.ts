import { setMaxListeners } from 'node:events'
import { Outage, WeirError } from '../../base/errors.js'
import type { JobOutline } from '../../declarations/job.js'
import { groupOf } from '../../declarations/job-topics.js'
import type { Engine } from '../../ports/engine.js'
import { regionsOf } from '../regions.js'
import type { Poll } from './glance.js'
import { blankStatus, GroupWatch } from './group-watch.js'
import { problemsOf } from './problems.js'
import type { JobStatus } from './shape.js'

export type * from './shape.js'

const PATIENCE_MS = 10_000
/** Listing every topic is costly on a large cluster, and new regions are rare. */
const TOPICS_KEPT_MS = 10_000

export interface StatusFilter {
  /** Default: all. */
  readonly jobs?: readonly string[] | undefined
  /** Of `perRegion` jobs. Default: every region that has run. */
  readonly region?: string | undefined
}

/** Reads how jobs stand from the cluster alone, and changes nothing there. Keep one to poll it. */
export class StatusReader {
  private readonly watches = new Map<string, GroupWatch>()
  private topics: { readonly at: number; readonly names: readonly string[] } | undefined
  private reading: Promise<JobStatus[]> | undefined

  /** `jobs` are all of the project's, as the name of one may look like a region of another. */
  constructor(
    private readonly engine: Engine,
    private readonly jobs: readonly JobOutline[],
    private readonly filter: StatusFilter = {},
  ) {}

  /** By job, then region. Calls that overlap share one poll. Rejects with an `Outage` if the cluster is away. */
  read(): Promise<JobStatus[]> {
    return (this.reading ??= this.poll().finally(() => (this.reading = undefined)))
  }

  private async poll(): Promise<JobStatus[]> {
    const over = new AbortController()
    setMaxListeners(0, over.signal)
    const late = new Outage(
      `The cluster has not answered for ${PATIENCE_MS / 1000} s. Check that its brokers are up.`,
    )
    const timer = setTimeout(() => over.abort(late), PATIENCE_MS)
    const poll = { engine: this.engine, signal: over.signal, now: Date.now() }
    const chosen = this.jobs
      .filter(({ name }) => this.filter.jobs?.includes(name) ?? true)
      .sort((a, b) => a.name.localeCompare(b.name))
    try {
      const discovers = this.filter.region === undefined && chosen.some(({ perRegion }) => perRegion)
      if (discovers && poll.now - (this.topics?.at ?? 0) > TOPICS_KEPT_MS)
        this.topics = { at: poll.now, names: await this.engine.listTopics() }
      return await Promise.all(
        chosen.flatMap((job) => this.regionsOf(job).map((region) => this.look(poll, job, region))),
      )
    } catch (error) {
      // Looks that are still under way must not share what they remember with the next poll.
      this.watches.clear()
      throw error
    } finally {
      clearTimeout(timer)
      over.abort(late)
    }
  }

  private regionsOf(job: JobOutline): (string | null)[] {
    if (!job.perRegion) return [null]
    if (this.filter.region !== undefined) return [this.filter.region]
    const regions = regionsOf(job, this.jobs, this.topics!.names)
    return regions.length > 0 ? regions : [null]
  }

  private async look(poll: Poll, job: JobOutline, region: string | null): Promise<JobStatus> {
    if (job.perRegion && region === null) {
      const status = blankStatus(job, null, 'never run', poll.now)
      return { ...status, problems: problemsOf(job, status, []) }
    }
    const group = groupOf(job, region ?? undefined)
    if (!this.watches.has(group)) this.watches.set(group, new GroupWatch(job, region, group))
    try {
      return await this.watches.get(group)!.look(poll)
    } catch (error) {
      if (error instanceof Outage || !(error instanceof WeirError)) throw error
      // A permission that one job lacks, say, should not hide the others.
      this.watches.delete(group)
      return {
        ...blankStatus(job, region, 'unknown', poll.now),
        problems: [{ kind: 'error', text: error.message }],
      }
    }
  }
}
