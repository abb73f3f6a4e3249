import { userFrames } from '../base/stack.js'
import type { JobSummary } from './loaded-jobs.js'
import { suspectsIn, type Incident } from './quarantine.js'
import { stackOfThread } from './stack-probe.js'
import { NOWHERE, unlessGone, type Thread } from './thread.js'

export const WATCH_EVERY_MS = 1000
/** However long its own timeout, a job holds up the others on its thread for no longer. */
const LONGEST_HOLD_UP_MS = 60_000
/** Weir's own work, such as saving a large state to a slow disk, is over by then. */
const LONGEST_SILENCE_MS = 300_000

export type Stall = Pick<Incident, 'text' | 'suspects'>

/** Looks at one thread every second, and finds out whose code it is stuck in. */
export class Watchdog {
  /** For how many looks it has owed an answer. Looks are counted, as the whole process may have been frozen. */
  private silence = 0
  private probing = false

  constructor(private readonly thread: Thread) {}

  /** Set if it has long been silent outside any job's code, where it cannot safely be ended. */
  get trouble(): string | undefined {
    if (this.silentMs < LONGEST_SILENCE_MS) return undefined
    return `has a thread that has not answered for over ${LONGEST_SILENCE_MS / 1000} s. Check its disk.`
  }

  private get silentMs(): number {
    return (this.silence - 2) * WATCH_EVERY_MS
  }

  /** `jobs` are those that the thread has loaded, in its order. */
  async look(jobs: readonly JobSummary[]): Promise<Stall | undefined> {
    const { thread } = this
    if (this.silence++ === 0) thread.refresh().then(() => (this.silence = 0), unlessGone)
    const limitOf = ({ timeoutMs }: JobSummary): number =>
      Math.min(2 * timeoutMs, jobs.length > 1 ? LONGEST_HOLD_UP_MS : Infinity)
    if (this.probing || jobs.every((job) => this.silentMs < limitOf(job))) return undefined

    this.probing = true
    const stack = await stackOfThread(thread.id).finally(() => (this.probing = false))
    const [place] = userFrames(Object.assign(new Error(), { stack }))
    const [at = 0, partition = NOWHERE] = thread.whereabouts
    // With neither sign it may be saving state, and lmdb would never let go of its lock.
    if (partition === NOWHERE && place === undefined) return undefined
    const suspects = partition === NOWHERE ? suspectsIn(stack, jobs) : [jobs[at]!.name]
    const limitMs = Math.max(...jobs.filter(({ name }) => suspects.includes(name)).map(limitOf))
    if (this.silentMs < limitMs) return undefined
    const where = partition === NOWHERE ? 'a callback' : `partition ${partition}`
    const text = `has been stuck in ${where} for over ${limitMs / 1000} s, in code that never returns`
    return { suspects, text: place ? `${text}, ${place}.` : `${text}.` }
  }
}
