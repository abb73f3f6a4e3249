import { setMaxListeners } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { log } from '../base/log.js'
import { Control } from '../history/control.js'
import { readRewinds, type Rewinds } from '../history/orders.js'
import type { Engine, Membership, Producer } from '../ports/engine.js'
import { finishRewind, tasksBehind } from '../rewind/pending-rewind.js'
import type { TaskContext } from '../runtime/context.js'
import type { Figures } from '../runtime/tally.js'
import { watchClock } from './clock-watch.js'
import { Committer, MAX_UNCOMMITTED_BYTES } from './committer.js'
import type { LocalStates } from './local-states.js'
import { OwnedTask } from './owned-task.js'
import { Horizon } from './progress.js'
import { reachOf } from './reach.js'
import { RestoreNotes } from './reports.js'
import { RestoreOrder } from './restore-order.js'

/** Tasks work for this long before sockets get a turn. */
const TURN_MS = 2
const BRIEF_UNITS = 64
const LONGEST_SLEEP_MS = 1000
/** How long an ending tenure waits for work that is under way. */
const GRACE_MS = 5000

export interface TenureOptions {
  readonly engine: Engine
  readonly context: Omit<TaskContext, 'clock' | 'horizon' | 'wake' | 'shared' | 'share'>
  readonly member: Membership
  readonly partitions: readonly number[]
  readonly transactionalId: string
  readonly states: LocalStates
  readonly budget: number
  readonly skipMissing: boolean
  readonly totals: Figures
  /** Told which partition is about to run the user's code, and when none is. */
  working(partition?: number): void
}

/** One thread's hold on some of a job's tasks, under one generation and one producer: the main loop. */
export class Tenure {
  readonly tasks: OwnedTask[] = []
  private readonly stopping = new AbortController()
  /** Aborts as soon as `end` is called. */
  private readonly ended = new AbortController()
  private readonly horizon: Horizon
  private readonly shared = new Map<string, unknown>()
  private readonly restoreNotes = new RestoreNotes()
  private readonly order = new RestoreOrder()
  private failure: { readonly error: unknown } | undefined
  private committer: Committer | undefined
  private endBy: number | undefined
  private wakeUp: (() => void) | undefined

  constructor(private readonly options: TenureOptions) {
    setMaxListeners(0, this.stopping.signal)
    this.horizon = new Horizon(options.engine, options.context.plan, this.stopping.signal)
  }

  get busy(): boolean {
    const { tasks } = this
    const opening = tasks.length < this.options.partitions.length
    return opening || tasks.some((owned) => owned.committing || owned.changed || owned.task.busy)
  }

  /** The transaction in flight. */
  get committing(): Promise<void> | undefined {
    return this.committer?.inFlight
  }

  /** Runs until `end`. Whatever it did not commit is discarded, however it ends. */
  async run(): Promise<void> {
    const { engine, member, partitions, transactionalId, totals, states, context } = this.options
    const producer = await engine.openProducer(transactionalId, await reachOf(engine, context.plan))
    const committer = (this.committer = new Committer(producer, member, totals))
    const checkClock = watchClock()
    const openings: Promise<void>[] = []
    try {
      const rewinds = await this.catchUpWithRewinds(producer)
      openings.push(...partitions.map((partition) => this.watch(this.open(partition, rewinds))))
      while (!this.over(committer)) {
        checkClock()
        const worked = this.work(committer)
        const wakeAt = Math.min(
          this.noteRestores(committer),
          this.commitIfDue(committer),
          this.attendToTime(),
        )
        await (worked ? nextTurn() : this.sleepUntil(wakeAt))
      }
    } catch (error) {
      if (error !== this.ended.signal.reason) throw error
    } finally {
      this.stopping.abort()
      await Promise.allSettled([...openings, committer.inFlight])
      for (const { task, clean } of this.tasks) {
        if (clean) states.putBack(task.partition, task.state)
        task.close()
      }
      await producer.close()
    }
  }

  /** With `commit`, work that is done or nearly so is committed first. */
  end(commit: boolean): void {
    this.ended.abort()
    this.endBy = commit ? Date.now() + GRACE_MS : -Infinity
    this.wake()
  }

  private over(committer: Committer): boolean {
    if (this.failure) throw this.failure.error
    if (this.endBy === undefined) return false
    if (this.endBy === -Infinity) return true
    const late = Date.now() > this.endBy
    const unfinished = ({ task, changed }: OwnedTask): boolean =>
      (task.settled && changed) || (task.unfinished && !late)
    return !committer.inFlight && !this.tasks.some(unfinished)
  }

  /** If a rewind's command was interrupted, its tasks' new owners finish it. */
  private async catchUpWithRewinds(producer: Producer): Promise<Rewinds> {
    const { engine, member, partitions, context } = this.options
    const { plan } = context
    // A rewind is decided in a transaction that holds the tasks' offsets, so this comes after it or fences it.
    const places = partitions.map((partition) => ({ topic: plan.shuffleTopic, partition }))
    await engine.committedOffsets(plan.group, places, { stable: true, signal: this.ended.signal })
    const rewinds = await readRewinds(new Control(engine, plan.group, plan.topics.get(plan.controlTopic)!))
    const job = { ...plan, engine }
    for (const task of await tasksBehind(job, partitions, rewinds)) {
      if (await finishRewind(job, task, rewinds, { producer, member }))
        log.info(`${plan.job}: finished the rewind of partition ${task}`, plan.job)
    }
    return rewinds
  }

  private async open(partition: number, rewinds: Rewinds): Promise<void> {
    const { options, horizon, restoreNotes, order } = this
    const context = {
      ...options.context,
      rewinds,
      shared: this.shared,
      share: options.partitions.length / options.context.plan.partitions,
      clock: Date.now,
      horizon: () => horizon.time,
      wake: () => this.wake(),
    }
    const local = options.states.take(partition)
    const { signal } = this.stopping
    const owner = { ...options, context, restoreNotes, order, betweenCommits: () => this.committing, signal }
    try {
      this.tasks.push(await OwnedTask.open(partition, local, owner))
    } catch (error) {
      // One rebalance often follows another, and what was warm should stay so.
      if (signal.aborted && local.uncommittedBytes === 0) options.states.putBack(partition, local)
      throw error
    }
  }

  private work(committer: Committer): boolean {
    const now = Date.now()
    const full = this.uncommittedBytes() > MAX_UNCOMMITTED_BYTES
    // An asynchronous pipeline is rarely settled by chance, so it stands still for the commit that is due.
    const awaitsCommit = !this.options.context.topology.synchronous && now >= committer.dueAt(this.tasks)
    const held = (owned: OwnedTask): boolean =>
      full || now > (this.endBy ?? Infinity) || owned.saveIsDue(now) || (awaitsCommit && owned.changed)
    let active = this.tasks.filter((owned) => !owned.task.settled || !held(owned))
    let worked = false
    // A call's end is only noticed between turns, and its place stays empty until then.
    const brief = this.tasks.some(({ task }) => task.calling)
    while (active.length > 0 && Date.now() - now < TURN_MS && !(brief && worked)) {
      active = active.filter(({ task }) => {
        this.options.working(task.partition)
        task.workspace.ending = this.endBy !== undefined
        const wasSettled = task.settled
        const didWork = task.work(brief ? BRIEF_UNITS : undefined)
        worked ||= didWork
        return didWork && wasSettled
      })
    }
    this.options.working()
    return worked || active.length > 0
  }

  /** Returns when to look again. */
  private noteRestores(committer: Committer): number {
    const { restoreNotes } = this
    if (committer.inFlight || this.endBy !== undefined) return Infinity
    const now = Date.now()
    if (restoreNotes.dueAt <= now) void this.watch(committer.annotate(restoreNotes.take(now)))
    return restoreNotes.dueAt
  }

  /** Returns when to look again. */
  private commitIfDue(committer: Committer): number {
    if (committer.inFlight) return Infinity
    const now = Date.now()
    // Saving blocks the thread, so it is done between transactions, which would time out.
    const saving = this.tasks.find((owned) => owned.saveIsDue(now) && owned.clean)
    saving?.save()
    const ready = this.tasks.filter((owned) => owned.task.settled && owned.changed)
    if (ready.length === 0) return saving ? now : Infinity
    const urgent =
      this.endBy !== undefined ||
      this.uncommittedBytes() > MAX_UNCOMMITTED_BYTES ||
      ready.some((owned) => owned.saveIsDue(now))
    const dueAt = committer.dueAt(ready)
    if (!urgent && now < dueAt) return saving ? now : dueAt
    void this.watch(committer.commit(ready))
    return now
  }

  /** Moves the horizon if a timer is waiting for it. Returns when a task next needs a look. */
  private attendToTime(): number {
    const now = Date.now()
    let next = Infinity
    const consider = (time: number): void => void (time > now && (next = Math.min(next, time)))
    for (const { task } of this.tasks) {
      const { timers, delays, stamp } = task.workspace
      if (timers.nextDue <= now && timers.nextDue > this.horizon.time)
        void this.watch(this.horizon.advance(stamp.epoch))
      consider(timers.nextDue)
      consider(Math.max(delays.nextDue, now + 1))
      consider(Math.max(task.inputs.retryAt, now + 1))
    }
    return next
  }

  private uncommittedBytes(): number {
    return this.tasks.reduce((sum, { task }) => sum + task.uncommittedBytes, 0)
  }

  /** Wakes the loop when background work ends, and ends the tenure if it fails. */
  private async watch(work: Promise<unknown> | undefined): Promise<void> {
    if (!work) return
    try {
      await work
    } catch (error) {
      this.failure ??= { error }
    }
    this.wake()
  }

  private sleepUntil(time: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.wake(), Math.max(0, Math.min(time - Date.now(), LONGEST_SLEEP_MS)))
      this.wakeUp = () => {
        clearTimeout(timer)
        resolve()
      }
    })
  }

  private wake(): void {
    this.wakeUp?.()
    this.wakeUp = undefined
  }
}
