import { messageOf, Outage } from '../base/errors.js'
import { log, warnRarely } from '../base/log.js'
import type { Engine, GroupMember, Membership, TopicPartition } from '../ports/engine.js'
import { Control } from '../runtime/control.js'
import type { Plan } from '../runtime/plan.js'
import { catchUp } from '../runtime/progress.js'
import { addFigures, noFigures } from '../runtime/tally.js'
import { savedPartitions } from '../state/files.js'
import { fenceAbandoned, transactionalIdOf } from './fencing.js'
import { assignGroup, type Claim } from './group-assignment.js'
import { watchHalts, type Halt } from './halts.js'
import type { HostStatus } from './job-host.js'
import type { Slot } from './slot.js'
import { unlessGone, type Thread } from './thread.js'
import { shareOut, statesOf, type Share } from './thread-shares.js'
import type { Threads } from './threads.js'

const CHECK_PARTITIONS_MS = 5000
/** Cells have 31-bit addresses, and their buffer doubles as it grows. */
const MAX_TASK_BYTES = 2 ** 29

export interface JobRunnerOptions {
  readonly engine: Engine
  readonly threads: Threads
  /** The threads that the job may use, in order of preference. */
  readonly threadOrder: readonly number[]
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
  private serving = false
  private paused = false
  private readonly stopping = new AbortController()
  /** Changes of assignment are carried out one after another. */
  private changes: Promise<unknown> = Promise.resolve()
  private partitionCheck: NodeJS.Timeout | undefined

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
    this.partitionCheck = setInterval(() => void this.checkPartitions(), CHECK_PARTITIONS_MS)
  }

  /** A halted job is out of its group, which is how a command knows that it has stopped. */
  private obey(halt: Halt | undefined): void {
    const { job } = this.plan
    this.paused = halt === 'paused'
    if (halt)
      log.info(
        halt === 'paused'
          ? `${job} is paused. \`weir resume ${job}\` sets it going.`
          : `${job} waits for a command`,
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
        void this.inTurn(async () => this.member === own && this.serve(member, partitions)),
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

  /** Gives the tasks up and takes them again, from their last commit. */
  restart(): void {
    if (!this.stopped) this.member?.rejoin()
  }

  /** Waits until the group has committed all that the inputs hold now, or the job stops. Returns their ends. */
  caughtUp(): Promise<number[]> {
    return catchUp(this.options.engine, this.plan, this.stopping.signal, () => this.paused).catch(
      (error: unknown) => {
        if (!this.stopped) this.options.failed(error)
        return []
      },
    )
  }

  async status(): Promise<HostStatus> {
    const { serving } = this
    const hosts = await this.onThreads((thread) => thread.call('status', this.plan.job))
    return {
      busy: !this.paused && (!serving || !this.serving || hosts.some((host) => host.busy)),
      figures: hosts.reduce((sum, host) => addFigures(sum, host.figures), noFigures()),
      waiting: hosts.reduce((sum, host) => sum + host.waiting, 0),
    }
  }

  /** Commits, leaves the group, and saves its state. Returns the last status. */
  async stop(): Promise<HostStatus> {
    this.stopping.abort()
    clearInterval(this.partitionCheck)
    await this.inTurn(() => this.suspend(true))
    const [status] = await Promise.all([this.status(), this.member?.leave()])
    await this.onThreads((thread) => thread.call('release', this.plan.job, []))
    return status
  }

  private async serve(member: Membership, assigned: readonly TopicPartition[]): Promise<void> {
    if (this.stopped) return
    const { threads, threadOrder, slot, memoryBytes, skipMissing, createTopics } = this.options
    const { plan } = this
    this.generation = member.generation
    this.shares = shareOut(plan, assigned, threadOrder.map(String), this.shares)
    const { owned, followed } = this.claim()
    const standingBy = followed.length > 0 ? `, and standing by for ${followed.length}` : ''
    log.info(`${plan.job}: running ${owned.length} of ${plan.partitions} partitions${standingBy}`)
    this.fence(member)

    const shares = new Map(
      await Promise.all(
        [...this.shares].map(
          async ([id, share]) => [await threads.ready(Number(id)), { id, ...share }] as const,
        ),
      ),
    )
    // A task that changes thread must have closed its file before it is opened again.
    await this.onThreads((thread) => {
      const share = shares.get(thread)
      return thread.call('release', plan.job, share ? statesOf(share) : [])
    })
    const budget = Math.min(memoryBytes / (owned.length + followed.length), MAX_TASK_BYTES)
    const common = { plan, member, folder: slot.folder, budget, skipMissing, createTopics }
    for (const [thread, { id, ...share }] of shares) {
      this.used.add(thread)
      thread
        .call('serve', plan.job, { ...common, ...share, transactionalId: transactionalIdOf(member, id) })
        .catch(unlessGone)
        .catch((error: unknown) => this.options.failed(error))
    }
    this.serving = true
  }

  /** If it fails, the brokers' timeout does the same a little later. */
  private fence(member: Membership): void {
    const writing = [...this.shares].flatMap(([id, { partitions }]) => (partitions.length > 0 ? [id] : []))
    fenceAbandoned(this.options.engine, member, writing).catch((error: unknown) => {
      if (!(error instanceof Outage || this.stopped)) warnRarely(`${this.plan.job}: ${messageOf(error)}`)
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
      for (const { name, partitions } of grown) log.info(`${job}: ${name} now has ${partitions} partitions`)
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

  private async onThreads<T>(call: (thread: Thread) => Promise<T>): Promise<T[]> {
    const results = await Promise.all([...this.used].map((thread) => call(thread).catch(unlessGone)))
    return results.filter((result) => result !== undefined)
  }
}
