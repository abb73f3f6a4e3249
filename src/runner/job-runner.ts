import { messageOf, Outage } from '../base/errors.js'
import { log, warnRarely } from '../base/log.js'
import { Control } from '../history/control.js'
import type { Engine, GroupMember, Membership, TopicPartition } from '../ports/engine.js'
import type { Plan } from '../runtime/plan.js'
import { savedPartitions } from '../state/files.js'
import { catchUp } from '../tenure/progress.js'
import { reachOf } from '../tenure/reach.js'
import { fenceAbandoned, transactionalIdOf } from './fencing.js'
import { assignGroup, type Claim } from './group-assignment.js'
import { watchHalts, type Halt } from './halts.js'
import { addStatus, noStatus, type HostStatus } from './host-status.js'
import type { Slot } from './slot.js'
import { ThreadGone, unlessGone, type Thread } from './thread.js'
import { shareOut, statesOf, type Share } from './thread-shares.js'
import type { Threads } from './threads.js'

const CHECK_PARTITIONS_MS = 5000
const CHECK_HANGING_MS = 15_000
/** Cells have 31-bit addresses, and their buffer doubles as it grows. */
const MAX_TASK_BYTES = 2 ** 29

export interface JobRunnerOptions {
  readonly engine: Engine
  readonly threads: Threads
  /** The threads that the job may use, in order of preference. */
  threadOrder(): readonly number[]
  readonly slot: Slot
  readonly memoryBytes: number
  readonly sessionTimeoutMs: number
  readonly standby: boolean
  readonly skipMissing: boolean
  readonly createTopics: boolean
  failed(error: unknown): void
}

/** One job in this process: its member of the group, which hands the tasks that it is given to threads. */
export class JobRunner {
  private member: GroupMember | undefined
  private generation = -1
  private shares = new Map<string, Share>()
  private readonly used = new Set<Thread>()
  /** What threads that are gone had done. */
  private past = noStatus()
  private last: HostStatus | undefined
  serving = false
  halt: Halt | undefined
  private readonly stopping = new AbortController()
  /** Changes of assignment are carried out one after another. */
  private changes: Promise<unknown> = Promise.resolve()
  private checks: NodeJS.Timeout[] = []

  constructor(
    public plan: Plan,
    private readonly options: JobRunnerOptions,
  ) {}

  private get stopped(): boolean {
    return this.stopping.signal.aborted
  }

  start(): void {
    const { engine } = this.options
    const { group, controlTopic, topics } = this.plan
    watchHalts(
      new Control(engine, group, topics.get(controlTopic)!),
      (halt) => this.obey(halt),
      this.stopping.signal,
    ).catch((error: unknown) => this.stopped || this.options.failed(error))
    this.checks = [
      setInterval(() => void this.checkPartitions(), CHECK_PARTITIONS_MS),
      setInterval(() => this.endHanging(), CHECK_HANGING_MS),
    ]
  }

  /** A halted job is out of its group, which is how a command knows that it has stopped. */
  private obey(halt: Halt | undefined): void {
    const { job } = this.plan
    this.halt = halt
    if (halt)
      log.info(
        halt === 'paused'
          ? `${job} is paused. \`weir resume ${job}\` sets it going.`
          : `${job} waits for a command`,
        job,
      )
    void this.inTurn(async () => {
      if (!halt) return void (this.member ??= this.stopped ? undefined : this.join())
      await this.suspend(true)
      await this.member?.leave()
      this.member = undefined
    })
  }

  private join(): GroupMember {
    const { engine, slot, sessionTimeoutMs } = this.options
    const own: GroupMember = engine.joinGroup({
      group: this.plan.group,
      instanceId: slot.instanceId,
      topics: [...this.plan.inputs, this.plan.shuffleTopic],
      sessionTimeoutMs,
      userData: () => Buffer.from(JSON.stringify(this.claim())),
      assign: (candidates) => assignGroup(this.plan, candidates, this.options.standby),
      assigned: (member, partitions) =>
        void this.inTurn(
          async () =>
            this.member === own &&
            this.serve(member, partitions).catch((error: unknown) => {
              unlessGone(error)
              this.restart()
            }),
        ),
      revoked: (lost) => this.inTurn(() => this.suspend(!lost)),
      failed: (error) => this.options.failed(error),
    })
    return own
  }

  private claim(): Claim {
    const shares = [...this.shares.values()]
    return {
      generation: this.generation,
      owned: shares.flatMap(({ partitions }) => partitions),
      followed: shares.flatMap(({ standbys }) => standbys),
      saved: savedPartitions(this.options.slot.folder),
    }
  }

  /** Gives the tasks up and takes them again, from their last commit, but not before `ready`. */
  restart(ready: Promise<unknown> = Promise.resolve()): void {
    if (this.stopped) return
    this.serving = false
    void this.inTurn(() => ready)
    this.member?.rejoin()
  }

  uses(thread: Thread): boolean {
    return this.used.has(thread)
  }

  /** Waits until the group has committed all that the inputs hold now, or the job stops. Returns their ends. */
  caughtUp(): Promise<number[]> {
    return catchUp(this.options.engine, this.plan, this.stopping.signal, () => this.halt === 'paused').catch(
      (error: unknown) => {
        if (!this.stopped) this.options.failed(error)
        return []
      },
    )
  }

  async isBusy(): Promise<boolean> {
    const { serving } = this
    await this.onThreads((thread) => thread.refresh())
    return this.halt !== 'paused' && (!serving || !this.serving || this.status().busy)
  }

  /** As its threads last told, which is about a second ago unless they are stuck. */
  status(): HostStatus {
    if (this.last) return this.last
    const told = [...this.used]
      .flatMap(({ latest }) => latest.get(this.plan.job) ?? [])
      .reduce(addStatus, this.past)
    const tasks = this.serving ? [...this.shares.values()].flatMap(({ partitions }) => partitions).length : 0
    const untold = Math.max(tasks - told.tasks, 0)
    const restoring = Math.min(told.restoring + untold, tasks)
    return { ...told, tasks, restoring, steadyMs: restoring > 0 ? 0 : told.steadyMs }
  }

  /** Commits, leaves the group, and saves its state. */
  async stop(): Promise<void> {
    this.stopping.abort()
    this.checks.forEach(clearInterval)
    await this.inTurn(() => this.suspend(true))
    await Promise.all([this.onThreads((thread) => thread.refresh()), this.member?.leave()])
    this.last = { ...this.status(), stateBytes: 0 }
    await this.onThreads((thread) => thread.call('release', this.plan.job, []))
  }

  private async serve(member: Membership, assigned: readonly TopicPartition[]): Promise<void> {
    if (this.stopped) return
    const { threads, slot, memoryBytes, skipMissing, createTopics } = this.options
    const { plan } = this
    this.generation = member.generation
    const threadOrder = this.options.threadOrder()
    this.shares = shareOut(plan, assigned, threadOrder.map(String), this.shares)
    const { owned, followed } = this.claim()
    const standingBy = followed.length > 0 ? `, and standing by for ${followed.length}` : ''
    log.info(`${plan.job}: running ${owned.length} of ${plan.partitions} partitions${standingBy}`, plan.job)
    this.fence(member)

    const shares = new Map([...this.shares].map(([id, share]) => [threads.at(Number(id)), { id, ...share }]))
    // A task that changes thread must have closed its file before it is opened again.
    await this.onThreads((thread) => {
      const share = shares.get(thread)
      return thread.call('release', plan.job, share ? statesOf(share) : [])
    })
    if (!threadOrder.includes(threads.ownThreadOf(plan.job))) await threads.dismissOwn(plan.job)
    const budget = Math.min(memoryBytes / (owned.length + followed.length), MAX_TASK_BYTES)
    const common = { plan, member, folder: slot.folder, budget, skipMissing, createTopics }
    // Each begins as soon as it has loaded the job.
    const beginnings = [...shares].map(async ([thread, { id, ...share }]) => {
      // It may have been lost while this job waited for it.
      if ((await threads.ready(Number(id), plan.job)) !== thread || thread.gone) throw new ThreadGone()
      this.used.add(thread)
      thread
        .call('serve', plan.job, { ...common, ...share, transactionalId: transactionalIdOf(member, id) })
        .catch(unlessGone)
        .catch((error: unknown) => this.options.failed(error))
    })
    // None may begin after the next change has suspended the others.
    await Promise.allSettled(beginnings)
    await Promise.all(beginnings)
    this.serving = true
  }

  /** If it fails, the brokers' timeout does the same a little later. */
  private fence(member: Membership): void {
    const writing = [...this.shares].flatMap(([id, { partitions }]) => (partitions.length > 0 ? [id] : []))
    const { engine } = this.options
    this.unawaited(fenceAbandoned(engine, member, writing, () => reachOf(engine, this.plan)))
  }

  /** For producers that are gone, or have no more to write there. One member looks, and any that may be held up. */
  private endHanging(): void {
    if (this.serving && !this.claim().owned.includes(0)) return
    const { engine } = this.options
    this.unawaited(reachOf(engine, this.plan).then((reach) => engine.endHangingTransactions(reach)))
  }

  private unawaited(work: Promise<void>): void {
    work.catch((error: unknown) => {
      if (!(error instanceof Outage || this.stopped))
        warnRarely(`${this.plan.job}: ${messageOf(error)}`, undefined, this.plan.job)
    })
  }

  private async suspend(commit: boolean): Promise<void> {
    this.serving = false
    await this.onThreads((thread) => thread.call('suspend', this.plan.job, commit))
  }

  /** An input's new partitions are read from the next generation on. */
  private async checkPartitions(): Promise<void> {
    try {
      const { topics, inputs, job } = this.plan
      const found = await this.options.engine.describeTopics(inputs)
      const grown = [...found.values()].filter(
        ({ name, partitions }) => partitions > topics.get(name)!.partitions,
      )
      if (grown.length === 0) return
      for (const { name, partitions } of grown)
        log.info(`${job}: ${name} now has ${partitions} partitions`, job)
      this.plan = { ...this.plan, topics: new Map([...topics, ...found]) }
      this.restart()
    } catch (error) {
      if (!(error instanceof Outage) && !this.stopped) this.options.failed(error)
    }
  }

  private inTurn(change: () => Promise<unknown>): Promise<void> {
    const done = this.changes.then(async () => void (await change())).catch(unlessGone)
    return (this.changes = done.catch((error: unknown) => this.options.failed(error)))
  }

  private async onThreads(call: (thread: Thread) => Promise<void>): Promise<void> {
    for (const thread of this.used) {
      if (!thread.gone) continue
      this.past = addStatus(this.past, thread.latest.get(this.plan.job) ?? noStatus())
      this.used.delete(thread)
    }
    await Promise.all([...this.used].map((thread) => call(thread).catch(unlessGone)))
  }
}
