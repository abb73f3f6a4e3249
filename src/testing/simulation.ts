import { Codecs } from '../codecs/codec.js'
import type { Job } from '../declarations/job.js'
import { jobTopics, OWN_BATCH_BYTES } from '../declarations/job-topics.js'
import type { Topic } from '../declarations/topic.js'
import { Batches } from '../ports/batches.js'
import { BatchWriter } from '../records/batch-writer.js'
import type { RawRecord } from '../records/record.js'
import type { TaskContext } from '../runtime/context.js'
import { FailureLimits } from '../runtime/failure-limits.js'
import { Ledger } from '../runtime/ledger.js'
import { inputsOfTask, type Plan } from '../runtime/plan.js'
import { addFigures, noFigures } from '../runtime/tally.js'
import { Task } from '../runtime/task.js'
import { checkEveryVersion, topologyOf } from '../runtime/topology.js'
import { changeApplier } from '../state/changelog.js'
import { State } from '../state/state.js'
import { withLooseTimers } from './loose-timers.js'
import { MemoryLog, memoryRegistry } from './memory-log.js'

/** Kafka's default. */
const TOPIC_BATCH_BYTES = 1_048_588
/** Real time after which a call that has not ended is taken to hang, and the test goes on without it. */
const PATIENCE_MS = 2000

export interface SimulationOptions {
  readonly partitions: number
  /** For inputs that have another number of partitions, by topic. */
  readonly inputPartitions: Readonly<Record<string, number>>
  readonly now: number
}

interface Running {
  readonly task: Task
  readonly ledger: Ledger
  /** How far each input has been fed. */
  readonly fed: number[]
  sealedAt: string
}

/** A job's real tasks on a log in memory. Time, barriers and restarts happen when they are told to. */
export class Simulation {
  readonly log = new MemoryLog()
  readonly codecs: Codecs
  readonly figures = noFigures()
  /** What the pipeline's end has emitted, for work that was committed. */
  readonly outputs: unknown[] = []
  /** Topics that the job turned out to publish to as it ran. */
  readonly addedTopics: Topic[] = []
  now: number
  context!: TaskContext
  /** How many units go between two barriers. */
  stride: () => number | undefined = () => undefined

  private running: Running[] = []
  private horizon = -Infinity
  private readonly batches = new Batches()
  /** The calls under way have outlasted its patience, and no task has worked since. */
  private hung = false
  private wakeUp: (() => void) | undefined
  private readonly topologies: Map<Job, TaskContext['topology']>

  /** It can read the records of the one that it is `like`, and does not check that one's jobs again. */
  constructor(
    private readonly options: SimulationOptions,
    like?: Simulation,
  ) {
    this.now = options.now
    this.codecs = like?.codecs ?? new Codecs(memoryRegistry())
    this.topologies = like?.topologies ?? new Map<Job, TaskContext['topology']>()
  }

  get waiting(): number {
    return this.running.reduce((sum, { task }) => sum + task.waiting, 0)
  }

  /** Starts a job, in place of any that ran before. */
  async deploy(job: Job, injected: TaskContext['injected']): Promise<void> {
    const { log, codecs } = this
    const { partitions, inputPartitions } = this.options
    const topology = this.topologies.get(job) ?? (await topologyOf(job, injected))
    this.topologies.set(job, topology)
    checkEveryVersion(job, topology, log.topics)
    const own = jobTopics(job.name)
    for (const name of Object.values<string>({ ...own })) log.create(name, partitions, OWN_BATCH_BYTES)
    for (const channel of [
      ...topology.tables,
      ...Object.values(job.from),
      ...topology.topics,
      ...topology.subjects,
    ]) {
      log.create(channel.name, inputPartitions[channel.name] ?? partitions, TOPIC_BATCH_BYTES)
      await codecs.of(channel).prepareToWrite()
    }
    const inputs = Object.values(job.from).map(({ name }) => name)
    const tables = topology.tables.map(({ name }) => name)
    const plan: Plan = {
      job: job.name,
      group: job.name,
      ...own,
      partitions,
      inputs,
      tables,
      hops: 0,
      topics: log.topics,
    }
    const limits = new FailureLimits(job.stopAfter)
    const time = { clock: () => this.now, horizon: () => this.horizon, wake: () => this.wakeUp?.() }
    const addTopic = (topic: Topic) => {
      this.addedTopics.push(topic)
      return Promise.resolve(log.create(topic.name, partitions, TOPIC_BATCH_BYTES))
    }
    this.context = {
      job,
      injected,
      topology,
      plan,
      codecs,
      limits,
      shared: new Map(),
      share: 1,
      addTopic,
      ...time,
    }
    this.restart()
    try {
      for (const { ledger } of this.running)
        await ledger.checkSchemas({ skipMissing: false, budget: Infinity })
    } catch (error) {
      this.stop()
      throw error
    }
  }

  /** As after `kill -9` on a machine that has lost its disk. */
  restart(): void {
    this.stop()
    this.horizon = -Infinity
    this.context.shared.clear()
    this.running = Array.from({ length: this.options.partitions }, (_, partition) => this.open(partition))
  }

  stop(): void {
    for (const { task } of this.running.splice(0)) task.close()
  }

  append(topic: string, partition: number, record: RawRecord): void {
    const writer = new BatchWriter()
    writer.append(record)
    // The job has yet to handle all that its inputs hold at this instant.
    this.horizon = Math.min(this.horizon, this.now - 1)
    this.log.append({ topic, partition, batches: writer.finish() })
  }

  /** Gives each task one stretch of work, and commits it. Returns whether any did anything. */
  step(commit = true): boolean {
    return this.running
      .map((running) => {
        this.feed(running)
        const worked = withLooseTimers(() => running.task.work(this.stride()))
        return (commit && running.task.settled && this.commit(running)) || worked
      })
      .includes(true)
  }

  /** Runs until nothing is left to do at the present time. Waits between retries take no time. */
  async settle(): Promise<void> {
    for (;;) {
      if (this.step()) {
        this.hung = false
        continue
      }
      if (this.running.some(({ task }) => task.waitingForCalls) && (await this.woken())) continue
      if (this.horizon < this.now && !this.running.some(({ task }) => task.underWay.some(Boolean)))
        this.horizon = this.now
      else if (!this.running.some(({ task }) => task.skipDelay())) return
    }
  }

  /** Moves the clock, stopping at each timer on the way. */
  async advance(ms: number): Promise<void> {
    const until = this.now + ms
    do {
      await this.settle()
      const dues = this.running.flatMap(({ task: { workspace } }) => [
        workspace.timers.nextDue,
        workspace.delays.nextDue,
      ])
      this.now = Math.min(until, ...dues.filter((due) => due > this.now))
    } while (this.now < until)
    await this.settle()
  }

  private open(partition: number): Running {
    const { context, log } = this
    const { plan } = context
    const state = new State()
    for (const table of [undefined, ...plan.tables])
      log.read(table ?? plan.stateTopic, changeApplier(state, table), partition)
    const ledger = new Ledger(context, partition, state, 'test')
    const positions = inputsOfTask(plan, partition).map((input) => ({
      ...input,
      offset: ledger.offsetOf(input) ?? 0,
    }))
    ledger.check(false)
    const task = new Task(context, partition, state, positions, ledger.voucher)
    task.workspace.outputs = []
    return { task, ledger, fed: positions.map(() => -1), sealedAt: '' }
  }

  private feed({ task, fed }: Running): void {
    task.inputs.all.forEach((input, at) => {
      const end = this.log.end(input.topic, input.partition)
      if (fed[at] === end) return
      input.push(this.log.slice(input.topic, input.partition, Math.max(fed[at]!, input.position)))
      fed[at] = end
    })
  }

  private commit(running: Running): boolean {
    const { task, ledger } = running
    const positions = task.inputs.positions()
    const at = String(positions.map(({ offset }) => offset))
    this.outputs.push(...task.workspace.outputs!.splice(0))
    if (at === running.sealedAt && !task.needsCommit) return false
    running.sealedAt = at
    ledger.write(positions)
    const { figures, committed } = task.seal(this.batches)
    addFigures(this.figures, figures)
    for (const write of this.batches.finish()) this.log.append(write)
    committed()
    return true
  }

  private woken(): Promise<boolean> {
    return new Promise((resolve) => {
      const giveUp = (): void => {
        this.hung = true
        resolve(false)
      }
      const timer = setTimeout(giveUp, this.hung ? 0 : PATIENCE_MS)
      this.wakeUp = () => {
        clearTimeout(timer)
        resolve(true)
      }
    })
  }
}
