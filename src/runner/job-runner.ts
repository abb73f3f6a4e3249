import { Outage } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Engine, GroupMember, Membership, TopicPartition } from '../ports/engine.js'
import { Control } from '../runtime/control.js'
import type { Plan } from '../runtime/plan.js'
import { catchUp } from '../runtime/progress.js'
import { addFigures, noFigures } from '../runtime/tally.js'
import { savedPartitions } from '../state/files.js'
import { assignTasks } from './assignor.js'
import { assignGroup } from './group-assignment.js'
import { watchHalts, type Halt } from './halts.js'
import type { HostStatus } from './job-host.js'
import type { Slot } from './slot.js'
import { unlessGone, type Thread } from './thread.js'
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
  readonly skipMissing: boolean
  readonly createTopics: boolean
  failed(error: unknown): void
}

/** One job in this process: its member of the group, which hands the tasks that it is given to threads. */
export class JobRunner {
  private member: GroupMember | undefined
  private generation = -1
  private shares = new Map<string, number[]>()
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
      userData: () => {
        const owned = [...this.shares.values()].flat()
        return Buffer.from(
          JSON.stringify({ generation: this.generation, owned, saved: savedPartitions(slot.folder) }),
        )
      },
      assign: (candidates) => assignGroup(this.plan, candidates),
      assigned: (member, partitions) =>
        void this.inTurn(async () => this.member === own && this.serve(member, partitions)),
      revoked: (lost) => this.inTurn(() => this.suspend(!lost)),
      failed: (error) => this.options.failed(error),
    })
    return own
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
    const tasks = assigned
      .filter(({ topic }) => topic === plan.shuffleTopic)
      .map(({ partition }) => partition)
    const claimants = threadOrder.map((index) => ({
      id: String(index),
      owned: this.shares.get(String(index)) ?? [],
      saved: [],
    }))
    this.generation = member.generation
    this.shares = assignTasks(tasks, claimants)
    log.info(`${plan.job}: running ${tasks.length} of ${plan.partitions} partitions`)

    const busy = [...this.shares].filter(([, partitions]) => partitions.length > 0)
    const shares = new Map(
      await Promise.all(
        busy.map(async ([id, partitions]) => [await threads.ready(Number(id)), { id, partitions }] as const),
      ),
    )
    // A task that changes thread must have closed its file before it is opened again.
    await this.onThreads((thread) => thread.call('release', plan.job, shares.get(thread)?.partitions ?? []))
    const budget = Math.min(memoryBytes / tasks.length, MAX_TASK_BYTES)
    for (const [thread, { id, partitions }] of shares) {
      const transactionalId = `weir.${plan.group}.${slot.instanceId}.${id}`
      this.used.add(thread)
      thread
        .call('serve', plan.job, {
          plan,
          member,
          partitions,
          transactionalId,
          folder: slot.folder,
          budget,
          skipMissing,
          createTopics,
        })
        .catch(unlessGone)
        .catch((error: unknown) => this.options.failed(error))
    }
    this.serving = true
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
