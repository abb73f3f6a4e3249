import { setTimeout as sleep } from 'node:timers/promises'
import { Outage } from '../base/errors.js'
import { readNote, type UnderWay } from '../history/records.js'
import type { Engine } from '../ports/engine.js'
import { partitionsOf, type Plan } from '../runtime/plan.js'

const FIRST_POLL_MS = 5
const SLOWEST_POLL_MS = 100
/** Where timers are due all the time, this keeps the horizon from flooding the broker with questions. */
const LEAST_STEP_MS = 50
const OUTAGE_POLL_MS = 1000

/** Waits until the job's group has committed all that its inputs and shuffle topic hold now. Returns their ends. */
export async function catchUp(
  engine: Engine,
  plan: Plan,
  signal: AbortSignal,
  excused = () => false,
): Promise<number[]> {
  const partitions = partitionsOf(plan, [...plan.inputs, plan.shuffleTopic])
  let ends: number[] | undefined
  await poll(signal, async () => {
    ends ??= await engine.listOffsets(partitions, 'end')
    const committed = await engine.committedOffsets(plan.group, partitions)
    return excused() || ends.every((end, at) => (committed[at] ?? -1) >= end)
  })
  return ends!
}

/** Waits until every task has finished the messages that it has under way now. Returns whether there were any. */
async function finishUnderWay(engine: Engine, plan: Plan, signal: AbortSignal): Promise<boolean> {
  const partitions = partitionsOf(plan, [plan.shuffleTopic])
  let first: UnderWay[] | undefined
  await poll(signal, async () => {
    const notes = await engine.committedNotes(plan.group, partitions)
    const tasks = notes.map((note) => readNote(note)?.underWay ?? [])
    first ??= tasks
    return first.every((spans, task) =>
      spans.every((span, at) => !span || (tasks[task]![at]?.[0] ?? Infinity) >= span[1]),
    )
  })
  return first!.some((spans) => spans.some(Boolean))
}

/** A task that has yet to carry out its part in a rewind has offsets that are ahead of where it will be. */
async function allRewound(engine: Engine, plan: Plan, epoch: number, signal: AbortSignal): Promise<void> {
  const partitions = partitionsOf(plan, [plan.shuffleTopic])
  await poll(signal, async () => {
    const notes = await engine.committedNotes(plan.group, partitions)
    return notes.every((note) => (readNote(note)?.epoch ?? epoch) >= epoch)
  })
}

async function poll(signal: AbortSignal, done: () => Promise<boolean>): Promise<void> {
  for (let wait = FIRST_POLL_MS; ; wait = Math.min(wait * 2, SLOWEST_POLL_MS)) {
    try {
      if (await done()) return
    } catch (error) {
      if (!(error instanceof Outage)) throw error
      wait = OUTAGE_POLL_MS
    }
    await sleep(wait, undefined, { signal })
  }
}

/**
 * The time up to which a job is known to have handled its input, in every task. Deadlines and timers go by it,
 * so that lag never fires one. It only moves when asked to.
 */
export class Horizon {
  time = -Infinity
  private moving = false

  constructor(
    private readonly engine: Engine,
    private readonly plan: Plan,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves once `time` has reached the time of this call. Gives undefined if it is on the move already. */
  advance(epoch: number): Promise<void> | undefined {
    if (this.moving) return undefined
    this.moving = true
    return this.reach(epoch).finally(() => (this.moving = false))
  }

  private async reach(epoch: number): Promise<void> {
    const { engine, plan, signal } = this
    const early = this.time + LEAST_STEP_MS - Date.now()
    if (early > 0) await sleep(Math.min(early, LEAST_STEP_MS), undefined, { signal })
    const time = Date.now()
    const shuffled = (ends: number[]): string => ends.slice(-plan.partitions).join()
    if (epoch > 0 && this.time === -Infinity) await allRewound(engine, plan, epoch, signal)
    // What one task forwards or queues still has to be handled, and may be forwarded or queued again.
    let ends = await catchUp(engine, plan, signal)
    for (let hop = 0; hop < 2 * plan.hops; hop++) {
      const earlier = shuffled(ends)
      const queued = await finishUnderWay(engine, plan, signal)
      ends = await catchUp(engine, { ...plan, inputs: [] }, signal)
      if (!queued && shuffled(ends) === earlier) break
    }
    this.time = time
  }
}
