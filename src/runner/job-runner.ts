import { Outage } from '../base/errors.js'
import { log } from '../base/log.js'
import type { Candidate, Engine, GroupMember, Membership, TopicPartition } from '../ports/engine.js'
import { inputsOfTask, type Plan } from '../runtime/plan.js'
import { catchUp } from '../runtime/progress.js'
import { addFigures, noFigures } from '../runtime/tally.js'
import { savedPartitions } from '../state/files.js'
import { assignTasks } from './assignor.js'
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

/** What a member tells the group's leader. */
interface Claim {
  readonly generation: number
  readonly owned: readonly number[]
  readonly saved: readonly number[]
}

/** One job in this process: its member of the group, which hands the tasks that it is given to threads. */
export class JobRunner {
  private member: GroupMember | undefined
  private generation = -1
  private shares = new Map<string, number[]>()
  private readonly used = new Set<Thread>()
  private serving = false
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
    const { engine, slot, sessionTimeoutMs } = this.options
    this.member = engine.joinGroup({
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
      assigned: (member, partitions) => void this.inTurn(() => this.serve(member, partitions)),
      revoked: (lost) => this.inTurn(() => this.suspend(!lost)),
      failed: (error) => this.options.failed(error),
    })
    this.partitionCheck = setInterval(() => void this.checkPartitions(), CHECK_PARTITIONS_MS)
  }

  /** Gives the tasks up and takes them again, from their last commit. */
  restart(): void {
    if (!this.stopped) this.member?.rejoin()
  }

  /** Waits until the group has committed all that the inputs hold now, or the job stops. Returns their ends. */
  caughtUp(): Promise<number[]> {
    return catchUp(this.options.engine, this.plan, this.stopping.signal).catch((error: unknown) => {
      if (!this.stopped) this.options.failed(error)
      return []
    })
  }

  async status(): Promise<HostStatus> {
    const { serving } = this
    const hosts = await this.onThreads((thread) => thread.call('status', this.plan.job))
    return {
      busy: !serving || !this.serving || hosts.some((host) => host.busy),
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

  private inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.changes.then(change).catch(unlessGone)
    return (this.changes = done.catch((error: unknown) => this.options.failed(error)))
  }

  private async onThreads<T>(call: (thread: Thread) => Promise<T>): Promise<T[]> {
    const results = await Promise.all([...this.used].map((thread) => call(thread).catch(unlessGone)))
    return results.filter((result) => result !== undefined)
  }
}

/** Partition p of every input goes to one member, with partition p of the shuffle topic, which names the task. */
function assignGroup(plan: Plan, candidates: readonly Candidate[]): Map<string, TopicPartition[]> {
  // While a deploy adds an input, tasks go only to members that read it.
  const topics = new Set(candidates.flatMap((candidate) => candidate.topics))
  const complete = candidates.filter((candidate) => candidate.topics.length === topics.size)
  const claimants = (complete.length > 0 ? complete : candidates)
    .map(({ memberId, userData }) => ({ id: memberId, ...claimOf(userData) }))
    .sort((a, b) => b.generation - a.generation)
  const shares = assignTasks([...Array(plan.partitions).keys()], claimants)
  return new Map(
    candidates.map(({ memberId }) => [
      memberId,
      (shares.get(memberId) ?? []).flatMap((task) => inputsOfTask(plan, task)),
    ]),
  )
}

function claimOf(userData: Buffer): Claim {
  return {
    generation: -1,
    owned: [],
    saved: [],
    ...(JSON.parse(userData.toString() || '{}') as Partial<Claim>),
  }
}
