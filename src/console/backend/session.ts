import { setMaxListeners } from 'node:events'
import type { RewindRequest } from '../../admin/rewind.js'
import { StatusReader, type JobStatus } from '../../admin/status/index.js'
import { messageOf, Outage, WeirError } from '../../base/errors.js'
import type { Job } from '../../declarations/job.js'
import { groupOf } from '../../declarations/job-topics.js'
import { checkName } from '../../declarations/topic.js'
import { loadJobs, selectJobs } from '../../project/jobs.js'
import { loadProject, type Project } from '../../project/project.js'
import { openServices, type Services } from '../../project/services.js'
import type { Args } from './messages.js'
import { stoppable } from './stoppable.js'

/** However many pages are open, the cluster is asked no more often. */
const STATUS_KEPT_MS = 900
/** Readers hold what they have read, which can be a whole table. */
const READERS_KEPT = 3

export interface Planned {
  readonly group: string
  readonly request: RewindRequest
  readonly sends: boolean
}

/** The project as it was loaded, with its services and what has been read from them. */
export class Session {
  readonly loadedAt = Date.now()
  /** Rewinds that have been shown and may be confirmed, by id. */
  readonly plans = new Map<string, Planned>()
  private opening: Promise<Services> | undefined
  private statusReader: StatusReader | undefined
  private lastStatus: { readonly at: number; readonly statuses: JobStatus[] } | undefined
  private outage = new AbortController()
  private readonly readers = new Map<string, unknown>()

  static async load(): Promise<Session> {
    const project = await loadProject()
    const faults: string[] = []
    await loadJobs((error) => faults.push(messageOf(error)))
    // In the wrong folder, this says so.
    if (faults.length + project.channels.length === 0) selectJobs(project.jobs, [])
    return new Session(project, faults)
  }

  private constructor(
    readonly project: Project,
    readonly faults: readonly string[],
  ) {}

  /** Connects when first needed, and again after a failure to. */
  services(): Promise<Services> {
    return (this.opening ??= openServices(this.project.settings).catch((error: unknown) => {
      this.opening = undefined
      throw error
    }))
  }

  /** Services whose reads end with the signal, or when the cluster is found to be away. */
  async reading(signal: AbortSignal): Promise<Services> {
    const services = await this.services()
    const either = AbortSignal.any([signal, this.outage.signal])
    setMaxListeners(0, either)
    return { ...services, engine: stoppable(services.engine, either) }
  }

  async status(): Promise<JobStatus[]> {
    const { lastStatus } = this
    if (lastStatus && Date.now() - lastStatus.at < STATUS_KEPT_MS) return lastStatus.statuses
    const { engine } = await this.services()
    const jobs = this.project.jobs.map(({ job }) => job)
    try {
      const statuses = await (this.statusReader ??= new StatusReader(engine, jobs)).read()
      this.lastStatus = { at: Date.now(), statuses }
      return statuses
    } catch (error) {
      if (error instanceof Outage) {
        this.outage.abort(error)
        this.outage = new AbortController()
      }
      throw error
    }
  }

  changed(): void {
    this.lastStatus = undefined
  }

  target(args: Args): { job: Job; group: string } {
    const { region } = args
    const { job } = selectJobs(this.project.jobs, [required(args, 'job')])[0]!
    if (region !== undefined) checkName('The region', region, 50)
    return { job, group: groupOf(job, region ?? this.project.settings.region) }
  }

  /** The same reader for the same name, while it is among the last few that were asked for. */
  reader<T>(name: string, create: () => T): T {
    const { readers } = this
    const reader = (readers.get(name) as T | undefined) ?? create()
    readers.delete(name)
    readers.set(name, reader)
    if (readers.size > READERS_KEPT) readers.delete(readers.keys().next().value!)
    return reader
  }
}

export function required(args: Args, name: string): string {
  if (args[name]) return args[name]
  throw new WeirError(`The ${name} is missing.`)
}

export function whole(name: string, text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text)
  throw new WeirError(`${name} must be a whole number.`)
}
