import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { WeirError } from '../base/errors.js'
import { modulesIn } from '../project/modules.js'
import type { Discovery, JobSummary, Selection } from './loaded-jobs.js'
import { passesThrough, suspectsIn, type Incident } from './quarantine.js'
import { NOWHERE, Thread, unlessGone, type Crash } from './thread.js'
import { WATCH_EVERY_MS, Watchdog } from './watchdog.js'

/** A job's own thread has this number, plus the job's place in the list. */
const FIRST_OWN_THREAD = 1000
/** A thread inside a native call ends only when that returns. */
const TERMINATION_MS = 2000

interface Member {
  readonly thread: Thread
  readonly watchdog: Watchdog
  loading?: Promise<Discovery>
  /** Those that it has loaded, or is loading. Unset while nobody knows what the project holds. */
  jobs?: readonly JobSummary[]
  /** Loading is not watched, as compiling can take longer than a job's timeout. */
  loaded?: boolean
}

/** A process's worker threads. Each is started when first needed, and replaced if it hangs or crashes. */
export class Threads {
  /** Hears of a thread that was lost. `ended` resolves once its work can be taken up elsewhere. */
  lost: (incident: Incident, ended: Promise<unknown>) => void = () => {}
  /** Whether new shared threads should load a job. */
  shares: (job: string) => boolean = () => true
  private readonly members = new Map<number, Member>()
  private jobs: readonly JobSummary[] | undefined
  /** The files whose loading has crashed a thread, and how. */
  private readonly fatalFiles = new Map<string, string>()
  private firstCrash: Crash | undefined
  private timer: NodeJS.Timeout | undefined

  constructor(
    private readonly jobNames: readonly string[],
    /** How many may be shared. */
    public count: number,
  ) {}

  /** Starts up to `most` threads ahead of need. They do not touch the project yet. */
  warmUp(most: number): void {
    for (let id = 0; id < Math.min(most, this.count); id++) this.member(id)
  }

  /** Has them load the jobs. A failure shows when the thread is asked for. */
  preload(most: number): void {
    for (let id = 0; id < Math.min(most, this.count); id++) this.load(id).catch(() => {})
  }

  /** Finds the jobs to run, and those that cannot be loaded. Threads are watched from then on. */
  async discover(): Promise<Discovery> {
    for (let known = 0; ; known = this.fatalFiles.size) {
      const found = await this.load(0).catch(unlessGone)
      if (found) {
        this.jobs = found.jobs
        this.timer = setInterval(
          () => this.members.forEach((member, id) => void this.look(id, member)),
          WATCH_EVERY_MS,
        )
        return found
      }
      if (this.fatalFiles.size === known) throw new WeirError(`Loading the project ${this.firstCrash!.text}`)
    }
  }

  ownThreadOf(job: string): number {
    return FIRST_OWN_THREAD + this.jobs!.findIndex(({ name }) => name === job)
  }

  /** The thread with this number, which is started if need be. */
  at(id: number): Thread {
    return this.member(id).thread
  }

  /** The thread with this number, once it has loaded `job`. */
  async ready(id: number, job: string): Promise<Thread> {
    const { thread } = this.member(id)
    await this.load(id, job)
    return thread
  }

  /** What keeps a job's threads from answering, where they cannot be replaced. */
  troubleOf(job: string): string | undefined {
    const hosts = [...this.members.values()].filter(({ thread }) => thread.latest.get(job)?.tasks)
    return hosts.map(({ watchdog }) => watchdog.trouble).find(Boolean)
  }

  /** Ends a job's own thread, if it has one. */
  async dismissOwn(job: string): Promise<void> {
    if (this.jobs!.some(({ name }) => name === job)) await this.dismiss(this.ownThreadOf(job))
  }

  async close(): Promise<void> {
    await Promise.all([...this.members.keys()].map((id) => this.dismiss(id)))
    clearInterval(this.timer)
  }

  /** It stays under watch until it has closed. */
  private async dismiss(id: number): Promise<void> {
    const member = this.members.get(id)
    await member?.thread.call('close').catch(unlessGone)
    if (this.members.get(id) === member) this.members.delete(id)
    await member?.thread.terminate()
  }

  /** A thread loads only the files that it needs, as a file's own timers and promises can crash it. */
  private async load(id: number, needed?: string): Promise<Discovery> {
    const member = this.member(id)
    const ask = async (selection: Selection): Promise<Discovery> => {
      member.loaded = false
      const found = await member.thread.call('load', selection)
      member.jobs = found.jobs
      member.loaded = true
      return found
    }
    const only = (jobs: readonly JobSummary[]): Selection => {
      member.jobs = [...(member.jobs ?? []), ...jobs]
      return { names: jobs.map(({ name }) => name), paths: [...new Set(jobs.map(({ path }) => path))] }
    }
    const wanted = this.jobs?.filter(
      ({ name }) => name === needed || (id < FIRST_OWN_THREAD && this.shares(name)),
    )
    member.loading ??= ask(wanted ? only(wanted) : { names: this.jobNames, fatalFiles: this.fatalFiles })
    const found = await member.loading
    if (needed === undefined || found.jobs.some(({ name }) => name === needed)) return found

    // It was apart when this thread began.
    const more = only(wanted!.filter(({ name }) => name === needed))
    const after = await (member.loading = member.loading.then(() => ask(more)))
    if (after.jobs.some(({ name }) => name === needed)) return after
    throw new WeirError(after.faults.map(({ reason }) => reason).join('\n'))
  }

  private async look(id: number, member: Member): Promise<void> {
    const stall = member.loaded && (await member.watchdog.look(member.jobs!))
    if (stall) this.lose(id, member, { kind: 'stall', ...stall })
  }

  private crashed(id: number, member: Member, crash: Crash): void {
    const { text, stack } = crash
    if (!this.jobs) return this.crashedLoading(id, crash)
    const jobs = member.jobs ?? this.jobs
    const [at = 0, partition = NOWHERE] = member.thread.whereabouts
    const suspects = partition === NOWHERE ? suspectsIn(stack, jobs) : [jobs[at]!.name]
    // It may have begun to load a file before another thread died of it.
    const known = [...this.fatalFiles.keys()].some((path) => passesThrough(stack, path))
    this.lose(id, member, { kind: 'crash', text, suspects: known ? [] : suspects })
  }

  /** Before the jobs are known, only the stack can tell whose fault it is. */
  private crashedLoading(id: number, crash: Crash): void {
    this.members.delete(id)
    this.firstCrash = crash
    const path = modulesIn(resolve('jobs')).find((path) => passesThrough(crash.stack, path))
    if (path) this.fatalFiles.set(path, `It ${crash.text}`)
  }

  private lose(id: number, member: Member, what: Pick<Incident, 'kind' | 'text' | 'suspects'>): void {
    if (this.members.get(id) !== member) return
    this.members.delete(id)
    const ended = Promise.race([member.thread.terminate(), sleep(TERMINATION_MS)])
    this.lost({ ...what, shared: id < FIRST_OWN_THREAD, thread: member.thread }, ended)
  }

  private member(id: number): Member {
    const known = this.members.get(id)
    if (known) return known
    const thread = new Thread((crash) => this.crashed(id, member, crash))
    const member: Member = { thread, watchdog: new Watchdog(thread) }
    this.members.set(id, member)
    return member
  }
}
