import { log } from '../base/log.js'
import { NOWHERE, Thread, unlessGone } from './thread.js'
import type { JobSummary } from './worker.js'

const WATCH_EVERY_MS = 1000

interface Member {
  readonly thread: Thread
  loading?: Promise<JobSummary[]>
  /** For how many looks it has owed an answer. Looks are counted, as the whole process may have been frozen. */
  silence: number
}

/** A process's worker threads, shared by its jobs. Each is started when first needed, and replaced if it hangs. */
export class Threads {
  private readonly members: (Member | undefined)[] = []
  private watchdog: NodeJS.Timeout | undefined

  constructor(
    private readonly jobNames: readonly string[],
    /** How many may be started. */
    public count: number,
    private readonly crashed: (error: Error) => void,
  ) {}

  /** Starts up to `most` threads ahead of need. They do not touch the project yet. */
  warmUp(most: number): void {
    for (let index = 0; index < Math.min(most, this.count); index++) this.member(index)
  }

  /** Has them load the jobs. A failure shows when the thread is asked for. */
  preload(most: number): void {
    for (let index = 0; index < Math.min(most, this.count); index++) this.jobs(index).catch(() => {})
  }

  /** The thread with this number, once it has loaded the jobs. */
  async ready(index: number): Promise<Thread> {
    const { thread } = this.member(index)
    await this.jobs(index)
    return thread
  }

  jobs(index = 0): Promise<JobSummary[]> {
    const member = this.member(index)
    return (member.loading ??= member.thread.call('load', this.jobNames))
  }

  /** Replaces a thread that has been stuck in a job's code for twice its timeout, and calls `replaced`. */
  watch(jobs: readonly JobSummary[], replaced: () => void): void {
    this.watchdog = setInterval(() => {
      this.members.forEach((member, index) => {
        if (!member) return
        if (member.silence++ === 0) member.thread.call('ping').then(() => (member.silence = 0), unlessGone)
        const [at = 0, partition = NOWHERE] = member.thread.whereabouts
        const job = jobs[at]!
        const limitMs = 2 * job.timeoutMs
        // Elsewhere it may be saving state, and lmdb would never let go of its lock.
        if (partition === NOWHERE || (member.silence - 2) * WATCH_EVERY_MS < limitMs) return
        log.error(
          `${job.name} has been stuck in partition ${partition} for over ${limitMs / 1000} s, in code that ` +
            'never returns. Restarting its thread from the last commit.',
        )
        this.members[index] = undefined
        void member.thread.terminate().then(replaced)
      })
    }, WATCH_EVERY_MS)
  }

  async close(): Promise<void> {
    const closing = this.members.map(async (member) => {
      await member?.thread.call('close').catch(unlessGone)
      await member?.thread.terminate()
    })
    await Promise.all(closing)
    clearInterval(this.watchdog)
  }

  private member(index: number): Member {
    return (this.members[index] ??= { thread: new Thread(this.crashed), silence: 0 })
  }
}
