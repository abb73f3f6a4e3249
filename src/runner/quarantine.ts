import { pathToFileURL } from 'node:url'
import { log } from '../base/log.js'
import type { JobSummary } from './loaded-jobs.js'
import type { Thread } from './thread.js'

/** How long a job stays apart after its last incident. It doubles each time that the job is sent there. */
const FIRST_STAY_MS = 600_000
const LONGEST_STAY_MS = 86_400_000
/** Incidents on a thread of its own, within one stay, at which a job has used up its chances. */
const MOST_STRIKES = 3

/** A thread was lost to a job's code. */
export interface Incident {
  readonly kind: 'stall' | 'crash'
  /** Continues a sentence that starts with the job's name. */
  readonly text: string
  /** The jobs that may have caused it. */
  readonly suspects: readonly string[]
  readonly thread: Thread
  readonly shared: boolean
}

interface Stay {
  strikes: number
  /** The others that came under the same suspicion, if nothing has shown it to be this job. */
  suspectedWith: readonly string[]
  timer?: NodeJS.Timeout
}

/** Which jobs run on a thread of their own, because they have stalled or crashed one or may have. */
export class Quarantine {
  private readonly stays = new Map<string, Stay>()
  private readonly visits = new Map<string, number>()

  /** `released` hears of a job that may share threads again. */
  constructor(private readonly released: (job: string) => void) {}

  holds(job: string): boolean {
    return this.stays.has(job)
  }

  /** Returns the suspects that have used up their chances. */
  admit({ suspects, shared }: Incident): string[] {
    return suspects.filter((job) => {
      const known = this.stays.get(job)
      if (!known) this.visits.set(job, (this.visits.get(job) ?? 0) + 1)
      const stay = known ?? { strikes: 0, suspectedWith: suspects }
      this.stays.set(job, stay)
      clearTimeout(stay.timer)
      const ms = Math.min(FIRST_STAY_MS * 2 ** (this.visits.get(job)! - 1), LONGEST_STAY_MS)
      stay.timer = setTimeout(() => this.release(job), ms).unref()
      if (suspects.length === 1) this.convict(job, stay)
      return !shared && ++stay.strikes >= MOST_STRIKES
    })
  }

  private convict(culprit: string, stay: Stay): void {
    stay.suspectedWith = []
    for (const [job, other] of this.stays) if (other.suspectedWith.includes(culprit)) this.release(job)
  }

  private release(job: string): void {
    clearTimeout(this.stays.get(job)?.timer)
    this.stays.delete(job)
    this.released(job)
  }
}

/** Those of `jobs` whose files a stack passes through, or all of them if it names none. */
export function suspectsIn(stack: string, jobs: readonly JobSummary[]): string[] {
  const named = jobs.filter(({ path }) => passesThrough(stack, path))
  return (named.length > 0 ? named : jobs).map(({ name }) => name)
}

export function passesThrough(stack: string, path: string): boolean {
  return stack.includes(`${path}:`) || stack.includes(`${pathToFileURL(path).href}:`)
}

export function logIncident({ text, suspects, shared }: Incident): void {
  const [job] = suspects
  const place = shared ? 'on a thread of its own' : 'on a new thread'
  if (suspects.length === 1) log.error(`${job} ${text}\nIt goes on from its last commit, ${place}.`, job)
  else
    log.error(
      `One of ${suspects.join(', ')} ${text}\nEach goes on from its last commit, ${place}, to tell which.`,
    )
}
